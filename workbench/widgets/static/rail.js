// The list of steps: status, shape, time and what changed.

import { fill, h, stepThrough, uniqueId } from "./dom.js";
import { oneAtATime } from "./kernel.js";
import { elapsed, liveStatus, mark, markOf } from "./words.js";

export function createRail(app) {
  const prefix = uniqueId();
  const element = h(".rail", { role: "listbox", tabindex: 0, "aria-label": "Steps", onkeydown });
  let items = new Map();
  let badges = new Map();

  function onkeydown(event) {
    const names = app.state.steps.map((step) => step.name);
    const next = stepThrough(event.key, names.indexOf(app.step), names.length, ["ArrowUp", "ArrowDown"]);
    if (next === undefined) return;
    event.preventDefault();
    app.select(names[next]);
  }

  function draw(step) {
    const live = liveStatus(app, step.name);
    const time = step.status === "reused" ? "reused" : step.status === "ok" || step.status === "failed" ? elapsed(step.seconds) : "";
    fill(
      items.get(step.name),
      mark(live || markOf(step)),
      h(".step-title", {}, step.title),
      h(".step-time", {}, live ? "" : [step.status === "failed" && h("b.is-failed", {}, "failed "), time]),
      h(".step-outcome", {}, step.outcome && h("span", {}, step.outcome),
        (badges.get(step.name) ?? []).map(([kind, text]) => h(`span.badge.is-${kind}`, {}, text))),
    );
  }

  // One step at a time, so that the grid's requests are answered in between.
  const fetchBadges = oneAtATime(async (superseded) => {
    const wanted = badges;
    for (const step of app.state.traced ? app.state.steps : []) {
      if (superseded() || app.closed) return;
      if (!step.compared && !app.state.comparing) continue;
      const found = await app.ask("badges", { step: step.name }).catch(() => null);
      if (!found || wanted !== badges) continue;
      badges.set(step.name, found);
      draw(step);
      showSelection();
    }
  }, console.error);

  function showState() {
    badges = new Map();
    items = new Map();
    const groups = [];
    app.state.steps.forEach((step, position, steps) => {
      if (step.group !== steps[position - 1]?.group) {
        groups.push(h("div", { role: "group", "aria-label": step.group }, h(".group", { "aria-hidden": true }, step.group)));
      }
      const item = h(".step", { role: "option", id: `${prefix}-${position}`, "data-step": step.name, title: step.settings, onclick: () => app.select(step.name) });
      items.set(step.name, item);
      groups.at(-1).append(item);
      draw(step);
    });
    fill(element, groups);
    showSelection();
    fetchBadges();
  }

  function showSelection() {
    for (const [name, item] of items) item.setAttribute("aria-selected", name === app.step);
    const item = items.get(app.step);
    if (!item) return;
    element.setAttribute("aria-activedescendant", item.id);
    // `scrollIntoView` would scroll the notebook as well.
    const lowest = item.offsetTop + item.offsetHeight - element.clientHeight + 40;
    element.scrollTop = Math.max(lowest, Math.min(element.scrollTop, item.offsetTop - 40));
    const rightmost = item.offsetLeft + item.offsetWidth - element.clientWidth + 40;
    element.scrollLeft = Math.min(Math.max(element.scrollLeft, rightmost), item.offsetLeft - 40);
  }

  function showProgress() {
    element.setAttribute("aria-busy", Boolean(app.progress));
    app.state.steps.filter((step) => items.has(step.name)).forEach(draw);
  }

  const resizing = new ResizeObserver(showSelection);
  resizing.observe(element);
  return { close: () => resizing.disconnect(), element, showState, showSelection, showProgress };
}
