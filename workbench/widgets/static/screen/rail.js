// The list of steps: status, shape, time and what changed. While editing, a draft's items too.

import { editHandlers, onEditKey } from "../builder/rail-edits.js";
import { fill, h, stepThrough, uniqueId } from "../core/dom.js";
import { count, elapsed, liveStatus, mark, markOf } from "../core/words.js";

export function createRail(app) {
  const prefix = uniqueId();
  const element = h(".rail", { role: "listbox", tabindex: 0, "aria-label": "Steps", onkeydown });
  /** Each row, which has a `step`, an `item` or both, with its element. */
  let rows = new Map();

  function groups() {
    const grouped = [];
    for (const step of app.editing.groups ? [] : app.state.steps.filter((each) => !each.parent)) {
      if (step.group !== grouped.at(-1)?.title) grouped.push({ title: step.group, rows: [] });
      grouped.at(-1).rows.push({ step: step.name });
    }
    return app.editing.groups ?? grouped;
  }

  const stepsInside = (name) => app.state.steps.filter((step) => step.parent === name);

  /** The row, and those of the steps inside it if it is unfolded. */
  function withInner(row) {
    const inner = app.unfolded.has(row.step) ? stepsInside(row.step) : [];
    return [row, ...inner.flatMap((step) => withInner({ step: step.name }))];
  }

  function selected() {
    const listed = [...rows.keys()];
    const byItem = !app.entry?.parent && listed.find((row) => row.item && row.item === app.item);
    return byItem || listed.find((row) => row.step === app.step);
  }

  const select = (row) => (row.item ? app.selectItem(row.item) : app.select(row.step));

  /** Down and Up step over what is inside a step, Right steps into it, and Left steps out. */
  function move(event) {
    const depth = (name) => app.around(name).length;
    const listed = [...rows.keys()].filter((row) => depth(row.step) <= depth(app.step));
    const next = stepThrough(event.key, listed.indexOf(selected()), listed.length, ["ArrowUp", "ArrowDown"]);
    const { name, parent, inside } = app.entry;
    if (next !== undefined) select(listed[next]);
    else if (event.key === "ArrowRight" && inside) app.select(stepsInside(name)[0].name);
    else if (event.key === "ArrowLeft" && inside && app.unfolded.has(name)) app.fold(name, true);
    else if (event.key === "ArrowLeft" && parent) app.select(parent);
    else return;
    event.preventDefault();
  }

  function onkeydown(event) {
    if (event.target === element && (app.entry.parent || !onEditKey(app, event))) move(event);
  }

  function folder({ name, inside }) {
    const open = app.unfolded.has(name);
    function onclick(event) {
      event.stopPropagation();
      app.fold(name, open);
      element.focus({ preventScroll: true });
    }
    return h("button.fold", { type: "button", tabindex: -1, "aria-expanded": open, title: open ? "Fold its steps (←)" : "Open its steps (→)", onclick }, `${open ? "▾" : "▸"} ${count(inside, "step")}`);
  }

  function draw(row) {
    const step = app.entryOf(row.step);
    const live = step && liveStatus(app, step.name);
    const broken = row.item && row.item === app.editing.trouble?.item;
    const time = step?.status === "reused" ? "reused" : step?.status === "ok" || step?.status === "failed" ? elapsed(step.seconds) : "";
    const remarks = [...(app.badges.of(row.step) ?? []), ...(row.remarks ?? [])];
    const level = ["error", "warning"].find((each) => row.remarks?.some(([kind]) => kind === each));
    fill(
      rows.get(row),
      mark(broken ? "failed" : step ? live || markOf(step) : row.enabled ? (level ?? "setting") : "off"),
      h(".step-title", {}, row.title ?? step?.title),
      h(".step-time", {}, row.enabled === false ? "off" : live ? "" : [step?.status === "failed" && h("b.is-failed", {}, "failed "), time]),
      h(".step-outcome", {}, step?.outcome && h("span", {}, step.outcome), remarks.map(([kind, text]) => h(`span.badge.is-${kind}`, {}, text)), step?.inside > 0 && folder(step)),
    );
  }

  function showBadges(name) {
    [...rows.keys()].filter((row) => row.step === name).forEach(draw);
    showSelection();
  }

  function showRows() {
    for (const name of app.around(app.step)) app.unfolded.add(name);
    const focused = element.contains(document.activeElement);
    rows = new Map();
    fill(element, groups().map((group) => h("div", { role: "group", "aria-label": group.title },
      h(".group", editHandlers(app, group, null), h("span", { "aria-hidden": true }, group.title),
        group.canAdd && h("button.add", { type: "button", "aria-label": `Add ${group.noun}`, onclick: () => app.add(group) }, "+ Add")),
      group.rows.flatMap(withInner).map((row) => {
        const attributes = { role: "option", id: `${prefix}-${rows.size}`, "data-step": row.step, "data-item": row.item, title: app.entryOf(row.step)?.[app.entryOf(row.step).code ? "title" : "settings"], onclick: () => select(row) };
        const depth = app.around(row.step).length;
        rows.set(row, h(`.step.${row.enabled === false ? "off" : ""}.${depth ? "inner" : ""}.${app.entryOf(row.step)?.code ? "in-code" : ""}`, { ...attributes, ...editHandlers(app, group, row) }));
        rows.get(row).style.setProperty("--wb-depth", depth);
        return rows.get(row);
      }))));
    showProgress();
    if (focused) element.focus({ preventScroll: true });
    showSelection();
    app.badges.want("rail", [...rows.keys()].map((row) => row.step), showBadges);
  }

  function showSelection() {
    if (app.around(app.step).some((name) => !app.unfolded.has(name))) return showRows();
    const chosen = selected();
    for (const [row, item] of rows) item.setAttribute("aria-selected", row === chosen);
    const item = rows.get(chosen);
    if (!item) return;
    element.setAttribute("aria-activedescendant", item.id);
    // `scrollIntoView` would scroll the notebook as well.
    const lowest = item.offsetTop + item.offsetHeight - element.clientHeight + 40;
    element.scrollTop = Math.max(lowest, Math.min(element.scrollTop, item.offsetTop - 40));
    const rightmost = item.offsetLeft + item.offsetWidth - element.clientWidth + 40;
    element.scrollLeft = Math.min(Math.max(element.scrollLeft, rightmost), item.offsetLeft - 40);
  }

  function showProgress() {
    element.setAttribute("aria-busy", String(Boolean(app.progress)));
    [...rows.keys()].forEach(draw);
  }

  const resizing = new ResizeObserver(showSelection);
  resizing.observe(element);
  return { close: () => resizing.disconnect(), element, move, showRows, showSelection, showProgress };
}
