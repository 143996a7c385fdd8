// The workbench: a header, the step rail, and a tab for each panel that the plan can serve.

import { fill, h, stepThrough } from "./dom.js";
import { createHeader } from "./header.js";
import { connect } from "./kernel.js";
import { createRail } from "./rail.js";
import { refreshAges } from "./words.js";

export async function render({ model, el, load }) {
  // A wrapped pipeline has panels of its own, so going in or out builds the view anew.
  let inside = model.get("_state").inside;
  // A cell to go to once the view has been built anew.
  const handover = {};
  let mounted = mount(model, el, load, handover);
  function remount() {
    if (inside === model.get("_state").inside) return;
    inside = model.get("_state").inside;
    mounted = mounted.then(async (unmount) => {
      const focused = el.contains(document.activeElement);
      unmount();
      const next = await mount(model, el, load, handover);
      if (focused) el.querySelector(".wb-rail").focus({ preventScroll: true });
      return next;
    });
  }
  model.on("change:_state", remount);
  await mounted;
  return async () => {
    model.off("change:_state", remount);
    (await mounted)();
  };
}

async function mount(model, el, load, handover) {
  const { inside, panels: offered } = model.get("_state");
  const kernel = connect(model);
  const panels = new Map();
  let shown = "";

  /** What the header, the rail and each panel share. */
  const app = {
    kernel,
    closed: false,
    /** The stretch of time that plots show, in milliseconds; null for all of it. */
    zoom: null,
    get state() { return model.get("_state"); },
    /** The row that the grid or the Rows panel last showed, where rows are numbered. */
    row: null,
    /** The first and last partition that the heatmap shows; null for the kernel's choice. */
    partitionRange: null,
    get progress() { return model.get("_progress"); },
    get step() { return model.get("step"); },
    get entry() { return app.state.steps.find((step) => step.name === app.step); },

    /** Asks about the current trace. Resolves to null if another has replaced it meanwhile. */
    async ask(method, params = {}) {
      const run = app.state.run;
      const reply = await kernel.ask(method, { ...params, run });
      return reply?.stale || run !== app.state.run ? null : reply;
    },
    select: (step) => choose({ step }),
    /** Opens the grid at `{ step, column, start, end }`. */
    reveal(target) {
      if (target.inside) {
        handover.target = { ...target, inside: null };
        return app.openStep(target.inside);
      }
      // A rejected row is not in the step's frame; the Rows panel shows why.
      if (target.rejected) app.row = Number(target.start);
      else panels.get("data").aim(target);
      shown = "";
      choose({ step: target.step, panel: target.rejected ? "rows" : "data" });
      showPanel();
    },
    openStep: (step) => kernel.ask("open", { step }).catch(header.actions.failed),
    open: (panel) => choose({ panel }),
    offer: (label, selection) => header.actions.offer(label, selection),
    refetch: () => header.run(true),
    run: (given) => header.run(false, given),
  };

  function choose(values) {
    for (const [name, value] of Object.entries(values)) model.set(name, value);
    model.save_changes();
  }

  for (const { name } of offered) {
    const { createPanel } = await load(`${name}-panel.js`);
    panels.set(name, createPanel(app));
  }
  const header = createHeader(app);
  const rail = createRail(app);
  const failed = h(".alert", { hidden: true });
  const tabs = offered.map(({ name, title }) =>
    h("button.tab", { type: "button", role: "tab", "data-panel": name, onclick: () => choose({ panel: name }) }, title));
  const pages = offered.map(({ name, title }) =>
    h(".page", { role: "tabpanel", "aria-label": title }, panels.get(name).element));

  function moveThroughTabs(event) {
    const next = stepThrough(event.key, tabs.indexOf(event.target), tabs.length, ["ArrowLeft", "ArrowRight"]);
    if (next === undefined) return;
    event.preventDefault();
    tabs[next].focus();
    tabs[next].click();
  }

  function showPanel() {
    const name = model.get("panel");
    tabs.forEach((tab, position) => {
      const selected = tab.dataset.panel === name;
      tab.setAttribute("aria-selected", selected);
      tab.tabIndex = selected ? 0 : -1;
      pages[position].hidden = !selected;
    });
    // A new trace changes the state and the step together, which would otherwise load twice.
    const key = JSON.stringify([app.state.run, app.step, name]);
    if (key === shown || !app.entry) return;
    shown = key;
    // Data, Details and Log show the error in full; elsewhere it must not look as if all is well.
    failed.hidden = !app.entry.failure || !["chart", "quality"].includes(name);
    fill(failed, h("b", {}, `${app.entry.title} failed. `), app.entry.failure);
    panels.get(name)?.show();
  }

  const listeners = {
    "change:_state": () => [header.showState, rail.showState, showPanel].forEach((show) => show()),
    "change:_progress"() {
      header.showProgress();
      rail.showProgress();
      panels.get(model.get("panel"))?.progressed?.();
    },
    "change:_outcome"() {
      if (!model.get("_outcome")) return;
      if (model.get("_outcome").text) header.actions.report(model.get("_outcome"));
      panels.get(model.get("panel"))?.show();
    },
    "change:step": () => [rail.showSelection, showPanel].forEach((show) => show()),
    "change:panel": showPanel,
  };
  const guarded = Object.entries(listeners).map(([event, listener]) => [event, () => app.state.inside === inside && listener()]);
  for (const [event, listener] of guarded) model.on(event, listener);

  // The notebook's shortcuts match whatever has the focus, so D, D here would delete the cell.
  const keepKeys = (event) => event.target.setAttribute("data-lm-suppress-shortcuts", "true");
  const root = h(".root", { onfocusin: keepKeys },
    header.element,
    h(".body", {}, rail.element, h(".main", {},
      h(".tabs", { role: "tablist", onkeydown: moveThroughTabs }, tabs), failed, pages)));
  fill(el, root);
  listeners["change:_state"]();
  if (handover.target) app.reveal(handover.target);
  handover.target = null;
  const clock = setInterval(() => refreshAges(root), 20_000);

  return () => {
    app.closed = true;
    clearInterval(clock);
    for (const [event, listener] of guarded) model.off(event, listener);
    for (const part of [rail, ...panels.values()]) part.close?.();
    kernel.close();
  };
}
