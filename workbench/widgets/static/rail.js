// The list of steps: status, shape, time and what changed. While editing, a draft's items too.

import { fill, h, stepThrough, uniqueId } from "./dom.js";
import { oneAtATime } from "./kernel.js";
import { editHandlers, onEditKey } from "./rail-edits.js";
import { elapsed, liveStatus, mark, markOf } from "./words.js";

export function createRail(app) {
  const prefix = uniqueId();
  const element = h(".rail", { role: "listbox", tabindex: 0, "aria-label": "Steps", onkeydown });
  /** Each row, which has a `step`, an `item` or both, with its element. */
  let rows = new Map();
  let badges = new Map();

  function groups() {
    if (app.editing.groups && !app.state.inside) return app.editing.groups;
    const grouped = [];
    for (const step of app.state.steps) {
      if (step.group !== grouped.at(-1)?.title) grouped.push({ title: step.group, rows: [] });
      grouped.at(-1).rows.push({ step: step.name });
    }
    return grouped;
  }

  function selected() {
    const listed = [...rows.keys()];
    return listed.find((row) => row.item && row.item === app.item) ?? listed.find((row) => row.step === app.step);
  }

  const select = (row) => (row.item ? app.selectItem(row.item) : app.select(row.step));

  function onkeydown(event) {
    if (event.target !== element || onEditKey(app, event)) return;
    const listed = [...rows.keys()];
    const next = stepThrough(event.key, listed.indexOf(selected()), listed.length, ["ArrowUp", "ArrowDown"]);
    if (next === undefined) return;
    event.preventDefault();
    select(listed[next]);
  }

  function draw(row) {
    const step = app.state.steps.find((each) => each.name === row.step);
    const live = step && liveStatus(app, step.name);
    const broken = row.item && row.item === app.editing.trouble?.item;
    const time = step?.status === "reused" ? "reused" : step?.status === "ok" || step?.status === "failed" ? elapsed(step.seconds) : "";
    const remarks = [...(badges.get(row.step) ?? []), ...(row.remarks ?? [])];
    const level = ["error", "warning"].find((each) => row.remarks?.some(([kind]) => kind === each));
    fill(
      rows.get(row),
      mark(broken ? "failed" : step ? live || markOf(step) : row.enabled ? (level ?? "setting") : "off"),
      h(".step-title", {}, row.title ?? step?.title),
      h(".step-time", {}, row.enabled === false ? "off" : live ? "" : [step?.status === "failed" && h("b.is-failed", {}, "failed "), time]),
      h(".step-outcome", {}, step?.outcome && h("span", {}, step.outcome), remarks.map(([kind, text]) => h(`span.badge.is-${kind}`, {}, text))),
    );
  }

  // One step at a time, so that the grid's requests are answered in between.
  const fetchBadges = oneAtATime(async (superseded) => {
    const wanted = badges;
    for (const step of app.state.traced && !app.state.unfinished ? app.state.steps : []) {
      if (superseded() || app.closed) return;
      if (!step.compared && !app.state.comparing) continue;
      const found = await app.ask("badges", { step: step.name }).catch(() => null);
      if (!found || wanted !== badges) continue;
      badges.set(step.name, found);
      [...rows.keys()].filter((row) => row.step === step.name).forEach(draw);
      showSelection();
    }
  }, console.error);

  function showRows() {
    const settings = new Map(app.state.steps.map((step) => [step.name, step.settings]));
    const focused = element.contains(document.activeElement);
    rows = new Map();
    fill(element, groups().map((group) => h("div", { role: "group", "aria-label": group.title },
      h(".group", editHandlers(app, group, null), h("span", { "aria-hidden": true }, group.title),
        group.canAdd && h("button.add", { type: "button", "aria-label": `Add ${group.noun}`, onclick: () => app.add(group) }, "+ Add")),
      group.rows.map((row) => {
        const attributes = { role: "option", id: `${prefix}-${rows.size}`, "data-step": row.step, "data-item": row.item, title: settings.get(row.step), onclick: () => select(row) };
        rows.set(row, h(row.enabled === false ? ".step.off" : ".step", { ...attributes, ...editHandlers(app, group, row) }));
        return rows.get(row);
      }))));
    showProgress();
    if (focused) element.focus({ preventScroll: true });
    showSelection();
  }

  function showState() {
    badges = new Map();
    showRows();
    fetchBadges();
  }

  function showSelection() {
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
  return { close: () => resizing.disconnect(), element, showState, showRows, showSelection, showProgress };
}
