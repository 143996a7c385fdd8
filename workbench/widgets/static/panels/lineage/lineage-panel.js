// The Lineage panel: the graph of steps, and the way that one column takes through it.

import { fill, h } from "../../core/dom.js";
import { oneAtATime, unhurried } from "../../core/kernel.js";
import { createSearchBox } from "../../core/search-box.js";
import { count, liveStatus, markOf, prose } from "../../core/words.js";
import { createGraph } from "./graph.js";

const MANY_STEPS = 60;
const WORST_FIRST = ["running", "failed", "error", "warning", "pending", "skipped", "ok", "reused"];
const STATUS = { pending: "not run yet", skipped: "not run", ok: "done" };

export function createPanel(app) {
  let [run, columns, column, followed] = [null, [], null, null];
  // Further boxes around the steps, such as URLs and batches.
  let boxes = new Map();
  // The steps in each collapsed group's box, and what is stored for each step.
  let groups = new Map();
  let stored = {};
  let storedIsOld = true;
  let [shownStep, storedAt] = [null, null];
  const hasPartitions = app.state.pipelines[""].panels.includes("partitions");
  let laidOut = null;
  const graph = createGraph({ label: "Graph of steps", onSelect, onResize: layOutAgain });
  const isGraph = app.state.pipelines[""].capabilities.includes("graph");
  const allGroups = () => [...new Set(app.state.steps.map((step) => step.group))];
  const collapsed = new Set(isGraph && app.state.steps.filter((step) => !step.parent).length > MANY_STEPS && allGroups().length > 1 ? allGroups() : []);
  const button = (text, title, onclick) => h("button", { type: "button", title, onclick }, text);
  const focus = h("select", { "aria-label": "Focus", onchange: layOutAgain },
    [["", "Whole graph"], ["upstream", "Upstream only"], ["downstream", "Downstream only"]].map(([value, text]) => h("option", { value }, text)));
  const foldOne = button("Collapse source", "Draw the selected step's source as one box", () => fold([app.entry.group], true));
  const foldAll = button("", "", () => fold(allGroups(), !collapsed.size));
  const opener = button("", "Show or hide the steps inside the selected one", () => app.fold(app.step, app.unfolded.has(app.step)));
  const refresh = button("Refresh", "Read what is stored again, as after a write by another process", () => [(storedIsOld = true), load()]);
  const boxOf = (name) => [...groups].find(([, members]) => members.includes(name))?.[0] ?? name;

  function layOutAgain() {
    run = null;
    load();
  }

  function fold(names, closed) {
    for (const name of names) closed ? collapsed.add(name) : collapsed.delete(name);
    layOutAgain();
  }

  function onSelect(name) {
    const member = groups.get(name)?.[0];
    app.select(member ?? boxes.get(name)?.step ?? name);
    if (member) fold([app.entry.group], false);
  }

  function describeGroup(members, steps) {
    const marks = members.map((name) => liveStatus(app, name) ?? markOf(steps.get(name)));
    const troubled = members.filter((name) => stored[name]?.trouble).length;
    const detail = count(members.length, "step") + (troubled ? ` · ⚠ ${troubled} not fresh` : "");
    const title = `▸ ${steps.get(members[0]).group}`;
    return { mark: WORST_FIRST.find((kind) => marks.includes(kind)), title, detail, hint: `${title}\n${detail}\nClick to expand`, looks: "group" };
  }

  const picker = createSearchBox({
    label: "Column", placeholder: "Follow a column",
    choices: () => columns.map((name) => [name, name]),
    onPick(name) { column = name; load(); },
  });
  const finder = createSearchBox({
    label: "Find step", placeholder: "Find step",
    choices: () => app.state.steps.map((step) => [step.name, step.name]),
    onPick(name) {
      if (name === null) return;
      finder.clear();
      app.select(name);
      if (collapsed.has(app.entry.group)) fold([app.entry.group], false);
      graph.select(name, true);
    },
  });
  const story = h(".graph-story", { role: "status", tabindex: 0 }, h("p.muted", {}, "Waiting for the kernel…"));

  function paint() {
    const steps = new Map(app.state.steps.map((step) => [step.name, step]));
    // While a run is under way, the lit path would describe the one before.
    const lit = app.progress ? null : followed;
    const tagged = isGraph && allGroups().length > 1;
    const notes = new Map(lit?.notes);
    const edges = new Map(lit?.edges.map(([from, to, side, certain]) => [`${from}\n${to}`, `${side} ${certain ? "" : "unsure"}`]));
    graph.paint((name) => {
      const box = boxes.get(name);
      if (box) return { ...box, mark: "info", hint: `${box.hint}\n${box.detail}`, looks: lit ? "dim" : "" };
      if (groups.get(name)?.every((member) => steps.has(member))) return describeGroup(groups.get(name), steps);
      const step = steps.get(name) ?? { title: name, status: "pending" };
      const live = liveStatus(app, name);
      const status = live || step.status;
      const { trouble, stored: held } = (!live && stored[name]) || {};
      const said = (!live && (step.outcome ?? held)) || (STATUS[status] ?? status);
      const outcome = trouble ? `⚠ ${trouble} · ${said}` : said;
      const note = notes.get(name);
      return {
        mark: live || markOf(step),
        title: step.title,
        tag: tagged ? step.group : null,
        detail: note?.short ?? outcome,
        hint: [step.title, status === "failed" && !live ? `failed: ${outcome}` : outcome, step.outcome && held, note?.full].filter(Boolean).join("\n"),
        looks: note ? `${note.side} ${note.acts ? "acts" : ""} ${note.certain ? "" : "unsure"}` : lit ? "dim" : trouble ? "stale" : "",
      };
    }, (from, to) => edges.get(`${from}\n${to}`) ?? (lit ? "dim" : ""));
  }

  function tell() {
    const invitation = columns.length ? "Pick a column to see where it came from and what depends on it."
      : app.state.traced ? "No step gave any columns to follow." : "Nothing has run yet. Press Preview to see row counts and follow columns.";
    fill(story, followed ? ["upstream", "downstream"].map((side) => h("p", { "data-looks": side }, followed[side]))
      : [h("p", {}, invitation), h("p.muted", {}, "Drag to pan. Ctrl + scroll zooms. Arrow keys move between steps.")]);
  }

  const signature = () => JSON.stringify([[...collapsed], [...app.unfolded], focus.value, focus.value && app.step]);

  const load = oneAtATime(async (superseded) => {
    const unfolded = [...app.unfolded];
    if (run !== app.state.run || laidOut !== signature()) {
      const asked = signature();
      const [width, height] = graph.room().map((length, axis) => length - 8 > 0 ? length - 8 : [800, 390][axis]);
      const [layout, names] = await Promise.all([app.ask("lineage.graph", { width, height, unfolded, collapsed: [...collapsed], focus: focus.value ? [app.step, focus.value] : null }), app.state.traced ? app.ask("lineage.columns", { unfolded }) : []]);
      if (!layout || !names || asked !== signature()) return;
      [run, laidOut, columns, followed] = [app.state.run, asked, names, null];
      if (!columns.includes(column)) {
        column = null;
        picker.clear();
      }
      picker.input.disabled = !columns.length;
      [boxes, groups] = [new Map(layout.boxes), new Map(layout.groups)];
      foldAll.textContent = collapsed.size ? "Expand all" : "Collapse all";
      graph.select(boxOf(app.step));
      graph.setLayout(layout);
      graph.select(boxOf(app.step));
      paint();
    }
    const now = `${app.state.run} ${app.writes}`;
    if (hasPartitions && (storedIsOld || storedAt !== now)) {
      [storedIsOld, storedAt] = [false, now];
      stored = (await app.ask("partitions.summaries", app.partitionRange)) ?? stored;
    }
    const found = column === null ? null : await app.ask("lineage.follow", { column, step: app.step, unfolded });
    if (superseded()) return;
    followed = found;
    paint();
    tell();
  }, (error) => {
    followed = null;
    paint();
    fill(story, h("p", { role: "alert" }, prose(error.message)));
  });

  function showOpener() {
    opener.hidden = !app.entry.inside;
    opener.textContent = app.unfolded.has(app.step) ? "Fold its steps" : "Open its steps";
  }

  picker.input.disabled = true;
  return {
    element: h(".panel", {}, h(".toolbar", {}, picker.element, finder.element, isGraph && [focus, foldOne, foldAll], opener, hasPartitions && refresh, graph.controls), graph.element, story),
    show() {
      showOpener();
      // Stepping through hundreds of assets should not read what each has stored every time.
      storedIsOld ||= app.step === shownStep;
      shownStep = app.step;
      graph.select(boxOf(app.step));
      paint();
      load();
    },
    folded: () => [showOpener(), load()],
    progressed: paint,
    written: unhurried(load),
    close: graph.close,
  };
}
