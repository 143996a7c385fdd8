// The workbench: a header, the step rail, and a tab for each panel that the run has something for.

import { createForm } from "./builder/form.js";
import { createWelcome } from "./builder/welcome.js";
import { fill, h, stepThrough } from "./core/dom.js";
import { Cancelled, connect } from "./core/kernel.js";
import { refreshAges } from "./core/words.js";
import { createBadges } from "./screen/badges.js";
import { createHeader } from "./screen/header.js";
import { createRail } from "./screen/rail.js";
import { renewSavedOutput } from "./screen/saved-output.js";
import { createSource } from "./screen/source.js";

// Each of these fills a tab, which has nothing to press once it is cancelled.
const FILLS_A_TAB = /^(chart.figure|data.(open|changes)|details.step|fetch.sources|lineage.graph|log.entries|lookahead.found|partitions.board|quality.(sections|filled))$/;

// A draft of another form has other panels, so the view is built anew.
function layoutOf(model) {
  const { panels, actions, pipelines } = model.get("_state");
  return JSON.stringify([panels, actions, pipelines[""].capabilities]);
}

export async function render({ model, el, load }) {
  let layout = layoutOf(model);
  let mounted = mount(model, el, load);
  function remount() {
    if (layout === layoutOf(model)) return;
    layout = layoutOf(model);
    mounted = mounted.then(async (unmount) => {
      const focused = el.contains(document.activeElement);
      unmount();
      const next = await mount(model, el, load);
      if (focused) el.querySelector(".wb-rail").focus({ preventScroll: true });
      return next;
    });
  }
  const kernel = connect(model);
  const renew = () => model.get("_state").unfinished || renewSavedOutput(model, kernel);
  model.on("change:_state", remount);
  model.on("change:_state", renew);
  await mounted;
  return async () => {
    model.off("change:_state", remount);
    model.off("change:_state", renew);
    kernel.close();
    (await mounted)();
  };
}

async function mount(model, el, load) {
  const { panels: offered } = model.get("_state");
  const layout = layoutOf(model);
  const kernel = connect(model, () => {
    root.classList.add("wb-gone");
    form.element.inert = welcome.element.inert = true;
    header.showState();
  });
  const panels = new Map();
  let shown = "";

  /** What the header, the rail and each panel share. */
  const app = {
    kernel,
    closed: false,
    badges: null,
    /** The stretch of time that plots show, in milliseconds; null for all of it. */
    zoom: null,
    get state() { return model.get("_state"); },
    /** The row that the grid or the Rows panel last showed, where rows are numbered. */
    row: null,
    /** The first and last partition that the heatmap shows; null for the kernel's choice. */
    partitionRange: { shown: null, typed: false },
    /** Changes with each write in this kernel. */
    get writes() { return model.get("_writes")?.version; },
    get progress() { return model.get("_progress") ?? model.get("_writes")?.progress; },
    /** Why the run on screen is out of date, if it is. */
    get staleness() { return model.get("_staleness"); },
    get step() { return model.get("step"); },
    get entry() { return app.entryOf(app.step); },
    entryOf: (name) => byName().get(name),
    /** The panels and capabilities of the pipeline that the selected step is in. */
    get pipeline() { return app.state.pipelines[app.entry?.within ?? ""]; },
    /** The steps whose inner steps show. */
    unfolded: new Set(),
    fold(name, closed) {
      if (closed) app.unfolded.delete(name);
      else app.unfolded.add(name);
      if (closed && app.around(app.step).includes(name)) app.select(name);
      rail.showRows();
      source.show();
      panels.get(model.get("panel"))?.folded?.();
    },
    /** The steps that this one lies inside, from the outermost in. */
    around(name) {
      const parent = app.entryOf(name)?.parent;
      return parent ? [...app.around(parent), parent] : [];
    },

    /** Asks about the current trace. Resolves to null if another has replaced it meanwhile. */
    async ask(method, params = {}, unwanted = () => false) {
      const run = app.state.run;
      const isOld = () => run !== app.state.run;
      const reply = await kernel.ask(method, { ...params, run, within: app.entry?.within }, () => isOld() || unwanted()).catch((error) => {
        if (error instanceof Cancelled && FILLS_A_TAB.test(method)) [error.message, shown] = ["Cancelled. Click the tab to try again.", ""];
        throw error;
      });
      return reply?.stale || isOld() ? null : reply;
    },
    select(step) {
      choose({ step, ...itemAt(step) });
      form.dismiss();
    },

    /** The builder's state: empty where the pipeline cannot be edited. */
    get editing() { return model.get("_editing") ?? {}; },
    get item() { return model.get("item"); },
    placeOf(item) {
      for (const group of app.editing.groups ?? []) {
        const items = group.rows.filter((row) => row.item);
        const position = items.findIndex((row) => row.item === item);
        if (position >= 0) return { group, stage: group.stage, row: items[position], position, last: position === items.length - 1 };
      }
      return null;
    },
    selectItem(item) {
      const row = app.placeOf(item)?.row;
      const step = app.state.steps.find(({ name }) => name === (row?.step ?? row?.shownWith));
      choose({ item, step: step?.name ?? app.step });
    },
    edit: (request, params) => kernel.ask(`edit.${request}`, params).catch(header.actions.failed),
    add: (group) => form.add(group).catch(header.actions.failed),
    typedArguments: () => header.typedArguments(),
    /** What is on screen and not in the builder's code. */
    leftOut: () => [...form.leftOut(), ...(header.typedArguments() ? ["What was typed in the header has not been previewed, so this code lacks it."] : [])],
    focusRail: () => rail.element.focus({ preventScroll: true }),

    /** Opens the grid at `{ step, column, start, end }`, at a `position`, or on a `rowSet`. */
    reveal(target) {
      // A rejected row is not in the step's frame; the Rows panel shows why.
      if (target.rejected) app.row = Number(target.start);
      else panels.get("data").aim(target);
      shown = "";
      choose({ step: target.step, ...itemAt(target.step), panel: target.rejected ? "rows" : "data" });
      showPanel();
    },
    open: (panel) => choose({ panel }),
    showBeneath: (widget) => kernel.embed(widget, beneath).then(() => beneath.scrollIntoView({ block: "center" })),
    get actions() { return header.actions; },
    run: (given) => header.run(false, given),
  };

  app.badges = createBadges(app);

  const indexes = new WeakMap();
  function byName() {
    const { steps } = app.state;
    if (!indexes.has(steps)) indexes.set(steps, new Map(steps.map((step) => [step.name, step])));
    return indexes.get(steps);
  }

  function itemAt(step) {
    const rows = app.editing.groups?.flatMap((group) => group.rows);
    return rows && { item: rows.find((row) => row.step === (app.around(step)[0] ?? step))?.item ?? "" };
  }

  function choose(values) {
    for (const [name, value] of Object.entries(values)) model.set(name, value);
    kernel.save();
  }

  const modules = await Promise.all(offered.map(({ name }) => load(`${name}-panel.js`)));
  offered.forEach(({ name }, position) => panels.set(name, modules[position].createPanel(app)));
  const header = createHeader(app);
  const rail = createRail(app);
  const source = createSource(app, rail.move);
  const form = createForm(app);
  const welcome = createWelcome(app, header.actions.failed);
  const failed = h(".alert", { hidden: true });
  const tabs = offered.map(({ name, title }) =>
    h("button.tab", { type: "button", role: "tab", "data-panel": name, onclick: () => [choose({ panel: name }), showPanel()] }, title));
  const pages = offered.map(({ name, title }) =>
    h(".page", { role: "tabpanel", "aria-label": title }, panels.get(name).element));

  function moveThroughTabs(event) {
    const visible = tabs.filter((tab) => !tab.hidden);
    const next = stepThrough(event.key, visible.indexOf(event.target), visible.length, ["ArrowLeft", "ArrowRight"]);
    if (next === undefined) return;
    event.preventDefault();
    visible[next].focus();
    visible[next].click();
  }

  function showPanel() {
    if (!app.pipeline.panels.includes(model.get("panel"))) return choose({ panel: "data" });
    const name = model.get("panel");
    showTabs();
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

  function showTabs() {
    for (const tab of tabs) tab.hidden = !app.pipeline.panels.includes(tab.dataset.panel) || (tab.dataset.panel === "code" && !app.editing.on);
  }

  function showEditing() {
    const { on, groups } = app.editing;
    root.classList.toggle("wb-editing", Boolean(on));
    body.hidden = Boolean(on && !groups);
    showTabs();
    for (const show of [header.editor.show, rail.showRows, source.show, form.show, welcome.show]) show();
    panels.get(model.get("panel"))?.edited?.();
  }

  const listeners = {
    "change:_editing": showEditing,
    "change:item": () => [rail.showSelection, form.show].forEach((show) => show()),
    "change:_state"() {
      for (const name of app.state.unfolded) app.unfolded.add(name);
      for (const show of [header.showState, rail.showRows, source.show, showPanel, header.actions.follow]) show();
    },
    "change:_progress"() {
      header.showProgress();
      rail.showProgress();
      if (!app.progress) form.show();
      panels.get(model.get("panel"))?.progressed?.();
    },
    "change:_writes"() {
      listeners["change:_progress"]();
      header.actions.follow();
      panels.get(model.get("panel"))?.written?.();
    },
    "change:_outcome"() {
      if (!model.get("_outcome")) return header.actions.forget();
      if (model.get("_outcome").text) header.actions.report(model.get("_outcome"));
      panels.get(model.get("panel"))?.show();
    },
    "change:step": () => [rail.showSelection, source.show, showPanel, header.actions.follow].forEach((show) => show()),
    "change:_staleness"() {
      header.showStaleness();
      // These two are about the pipeline as it is now defined, and not about the run.
      if (["partitions", "fixtures"].includes(model.get("panel"))) panels.get(model.get("panel")).show();
    },
    "change:panel": showPanel,
  };
  const guarded = Object.entries(listeners).map(([event, listener]) => [event, () => layoutOf(model) === layout && listener()]);
  for (const [event, listener] of guarded) model.on(event, listener);

  // The notebook's shortcuts match whatever has the focus, so D, D here would delete the cell.
  function keepKeys(event) {
    event.target.setAttribute("data-lm-suppress-shortcuts", "true");
    if (!root.contains(event.relatedTarget)) header.look();
  }
  const body = h(".body", {}, h(".navigator", {}, rail.element, source.element), form.element, h(".main", {},
    h(".tabs", { role: "tablist", onkeydown: moveThroughTabs }, tabs), failed, pages));
  const root = h(".root", { onfocusin: keepKeys, onpointerenter: header.look, onkeydown: header.editor.onKey }, header.element, kernel.waiting, welcome.element, body);
  root.addEventListener("click", header.stay, { capture: true });
  const beneath = h(".beneath");
  fill(el, root, beneath);
  listeners["change:_state"]();
  showEditing();
  const clock = setInterval(() => refreshAges(root), 20_000);

  return () => {
    app.closed = true;
    clearInterval(clock);
    for (const [event, listener] of guarded) model.off(event, listener);
    for (const part of [rail, ...panels.values()]) part.close?.();
    kernel.close();
  };
}
