// The Lineage panel: the graph of steps, and the way that one column takes through it.

import { fill, h } from "./dom.js";
import { createGraph } from "./graph.js";
import { oneAtATime } from "./kernel.js";
import { createSearchBox } from "./search-box.js";
import { markOf } from "./words.js";

const STATUS = { pending: "not run yet", skipped: "not run", ok: "done" };

export function createPanel(app) {
  let [run, columns, column, followed] = [null, [], null, null];
  // Further boxes around the steps, such as URLs and batches.
  let boxes = new Map();
  const graph = createGraph({ label: "Graph of steps", onSelect: (name) => app.select(boxes.get(name)?.step ?? name), onResize() { run = null; load(); } });
  const picker = createSearchBox({
    label: "Column", placeholder: "Follow a column",
    choices: () => columns.map((name) => [name, name]),
    onPick(name) { column = name; load(); },
  });
  const finder = createSearchBox({
    label: "Find step", placeholder: "Find step",
    choices: () => app.state.steps.map((step) => [step.name, step.title]),
    onPick(name) {
      if (name === null) return;
      finder.clear();
      app.select(name);
      graph.select(name, true);
    },
  });
  const story = h(".graph-story", { role: "status", tabindex: 0 }, h("p.muted", {}, "Waiting for the kernel…"));

  function paint() {
    const steps = new Map(app.state.steps.map((step) => [step.name, step]));
    // While a run is under way, the lit path would describe the one before.
    const lit = app.progress ? null : followed;
    const notes = new Map(lit?.notes);
    const edges = new Map(lit?.edges.map(([from, to, side, certain]) => [`${from}\n${to}`, `${side} ${certain ? "" : "unsure"}`]));
    graph.paint((name) => {
      const box = boxes.get(name);
      if (box) return { ...box, mark: "info", hint: `${box.hint}\n${box.detail}`, looks: lit ? "dim" : "" };
      const step = steps.get(name) ?? { title: name, status: "pending" };
      const live = app.progress && !app.progress.writes && (app.progress.statuses[name] ?? "pending");
      const status = live || step.status;
      const outcome = (!live && step.outcome) || (STATUS[status] ?? status);
      const note = notes.get(name);
      return {
        mark: live || markOf(step),
        title: step.title,
        detail: note?.short ?? outcome,
        hint: [step.title, status === "failed" && !live ? `failed: ${outcome}` : outcome, note?.full].filter(Boolean).join("\n"),
        looks: note ? `${note.side} ${note.acts ? "acts" : ""} ${note.certain ? "" : "unsure"}` : lit ? "dim" : "",
      };
    }, (from, to) => edges.get(`${from}\n${to}`) ?? (lit ? "dim" : ""));
  }

  function tell() {
    const invitation = columns.length ? "Pick a column to see where it came from and what depends on it."
      : app.state.traced ? "No step gave any columns to follow." : "Nothing has run yet. Press Preview to see row counts and follow columns.";
    fill(story, followed ? ["upstream", "downstream"].map((side) => h("p", { "data-looks": side }, followed[side]))
      : [h("p", {}, invitation), h("p.muted", {}, "Drag to pan. Ctrl + scroll zooms. Arrow keys move between steps.")]);
  }

  const load = oneAtATime(async (superseded) => {
    if (run !== app.state.run) {
      const [width, height] = graph.room().map((length, axis) => length - 8 > 0 ? length - 8 : [800, 390][axis]);
      const [layout, names] = await Promise.all([app.ask("lineage.graph", { width, height }), app.state.traced ? app.ask("lineage.columns") : []]);
      if (!layout || !names) return;
      [run, columns, followed] = [app.state.run, names, null];
      if (!columns.includes(column)) {
        column = null;
        picker.clear();
      }
      picker.input.disabled = !columns.length;
      boxes = new Map(layout.boxes);
      graph.setLayout(layout);
      graph.select(app.step);
      paint();
    }
    const found = column === null ? null : await app.ask("lineage.follow", { column, step: app.step });
    if (superseded()) return;
    followed = found;
    paint();
    tell();
  }, (error) => {
    followed = null;
    paint();
    fill(story, h("p", { role: "alert" }, error.message));
  });

  picker.input.disabled = true;
  return {
    element: h(".panel", {}, h(".toolbar", {}, picker.element, finder.element, graph.controls), graph.element, story),
    show() {
      graph.select(app.step);
      paint();
      load();
    },
    progressed: paint,
    close: graph.close,
  };
}
