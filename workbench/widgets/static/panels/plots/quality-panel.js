// The Quality panel: a check's own picture, coverage, findings, and what goes unchecked.

import { fill, h } from "../../core/dom.js";
import { oneAtATime } from "../../core/kernel.js";
import { count, number, prose } from "../../core/words.js";
import { tallySections } from "../tallies.js";
import { createCoverageMap } from "./coverage-map.js";
import { createFigure, placeOf } from "./figure.js";
import { filledTable, findingsTable, gapsTable, matrixTable, statsTable } from "./quality-tables.js";
import { createZoom, watchSize } from "./zoom.js";

const FIRST_ROWS = { coverage: 20, findings: 8, stats: 8, filled: 5, matrix: 20 };
const MORE_ROWS = 40;
const FILLED = "Outages that a step filled";

export function createPanel(app) {
  let rows = { ...FIRST_ROWS };
  // What the heatmap on screen was drawn from, so that a click on it means the same to the kernel.
  let drawn = null;
  let shownFor = "";
  let rewind = false;
  // The run and pipeline whose filled outages are wanted, and the answer that is on screen.
  let filledFor = "";
  let filledShown = "";

  const zoom = createZoom(app, () => load());
  const heatmap = createCoverageMap({ zoomed: zoom.set, clicked: openGap });
  const picture = createFigure(app.kernel, {
    label: "The check's picture",
    zoomed: zoom.set,
    clicked: (point) => point.data.type === "scatter" && app.reveal({ step: app.step, ...placeOf(point) }),
  });
  const search = h("input", { type: "search", placeholder: "Find column", "aria-label": "Find column", size: 13, oninput: () => load() });
  const fold = h("input", { type: "checkbox", checked: true, onchange: () => load() });
  const foldLabel = h("label", { hidden: true, title: "One row for columns that differ only in a number, showing the worst of them" }, fold, "Fold families");
  const toolbar = h(".toolbar", {}, search, foldLabel, zoom.element);

  function section(name, figure = null) {
    const [head, body] = [h(".section-head"), h("div")];
    const element = h("section.section", { "data-section": name, hidden: true }, head, figure?.element, body);
    return {
      element,
      show(title, hint, ...content) {
        element.hidden = false;
        fill(head, h("h4", {}, title), h("span.muted", {}, hint));
        fill(body, content);
      },
    };
  }

  const sections = { check: section("check", picture), coverage: section("coverage", heatmap), findings: section("findings"), stats: section("stats"), filled: section("filled"), matrix: section("matrix") };
  const tallies = h("div");
  const nothing = h(".nothing", { hidden: true });
  const scroll = h(".scroll.quality", { tabindex: 0 }, nothing, Object.values(sections).map((each) => each.element), tallies);
  const element = h(".panel", {}, toolbar, scroll);
  const note = (text) => text && h(".note", {}, prose(text));

  function more(name, total) {
    const left = total - rows[name];
    const onclick = () => [(rows[name] += MORE_ROWS), scroll.focus({ preventScroll: true }), load()];
    return left > 0 && h("button.more", { type: "button", onclick }, `Show ${Math.min(left, MORE_ROWS)} more of ${number(total)}`);
  }

  async function openGap(row, bin) {
    const gap = await app.ask("quality.gap", { view: drawn.view, row, between: drawn.edges.slice(bin, bin + 2) }).catch(app.actions.failed);
    if (gap) app.reveal({ ...gap, step: drawn.view.step });
  }

  async function showCheck(reply) {
    sections.check.element.hidden = !reply?.figure && !reply?.nothing;
    sections.stats.element.hidden = !reply?.stats;
    if (reply?.stats) sections.stats.show("Statistics", "", statsTable(reply.stats), more("stats", reply.stats.rows));
    picture.element.hidden = !reply?.figure;
    if (reply?.nothing) sections.check.show(app.entry.title, "", note(reply.nothing));
    if (!reply?.figure) return;
    const { title, shown, of } = reply.figure.layout.meta;
    sections.check.show(title, shown < of ? `${shown} of ${number(of)}; find a column to see others` : "");
    await picture.show(reply.figure);
  }

  function showCoverage(reply, view) {
    zoom.update(reply);
    heatmap.element.hidden = Boolean(reply.nothing);
    if (reply.nothing) return sections.coverage.show("Coverage", "", note(reply.nothing));
    const { unit, edges } = reply.map;
    foldLabel.hidden = !reply.foldable;
    const legend = h(".legend", {}, reply.legend.map(([name, background]) => h("span", {}, h("i.swatch", { style: { background } }), name)), more("coverage", reply.rows));
    sections.coverage.show(`Coverage by column, per ${unit}`, `${reply.note} Click a gap to see its rows; drag to zoom.`, legend, reply.gaps.length > 0 && gapsTable(app, reply.gaps));
    heatmap.show(reply.map, reply.legend);
    drawn = { view, edges };
  }

  function showFindings({ own, findings, rows: total }) {
    const unfinished = own && app.entry.status !== "ok" && app.entry.status !== "reused";
    const checked = app.state.steps.some((step) => step.kind === "check") || app.pipeline.capabilities.includes("row_errors") || app.state.steps.some((step) => step.code);
    const none = unfinished ? (app.entry.status === "skipped" ? "The check did not run; the Data tab says why." : "The check did not finish.") : checked ? "None." : "None: this pipeline has no checks.";
    sections.findings.show(own ? "This check's findings" : "Findings of this run", total ? number(total) : "", total ? findingsTable(app, findings, own) : note(none), more("findings", total));
  }

  function showMatrix(reply) {
    sections.matrix.element.hidden = true;
    if (!reply.checks.length || !reply.rows) return;
    sections.matrix.show(reply.of ? `What is checked in ${reply.of}` : "What is checked", reply.unchecked ? `${count(reply.unchecked, "column")} that nothing checks` : "", matrixTable(app, reply), more("matrix", reply.rows));
  }

  function say(message) {
    fill(nothing, prose(message));
    nothing.hidden = !message;
    if (!message) return;
    filledShown = "";
    fill(tallies);
    for (const each of Object.values(sections)) each.element.hidden = true;
  }

  const load = oneAtATime(async (superseded) => {
    toolbar.hidden = !app.state.traced;
    if (!app.state.traced) return say("Nothing has run yet. Press Preview.");
    const space = room.size();
    if (!space) return;
    const timed = app.pipeline.capabilities.includes("time_index");
    zoom.element.hidden = !timed;
    const key = `${app.state.run} ${app.step}`;
    if (key !== shownFor) [rows, shownFor, rewind] = [{ ...FIRST_ROWS }, key, true];
    const view = { step: app.step, search: search.value, fold: fold.checked, zoom: app.zoom };
    const width = Math.max(300, space[0] - 24);
    const reply = await app.ask("quality.sections", { view, width, rows }, () => view.step !== app.step);
    if (!reply || superseded()) return;
    const { check, coverage, findings, matrix } = reply;
    say("");
    // A check's own findings and statistics belong with its picture, above the coverage.
    const order = findings.own ? ["check", "findings", "stats", "coverage", "filled", "matrix"] : ["check", "coverage", "findings", "stats", "filled", "matrix"];
    order.forEach((name, position) => {
      if (scroll.children[position + 1] !== sections[name].element) scroll.children[position].after(sections[name].element);
    });
    if (filledFor !== `${app.state.run} ${app.entry.within}`) [sections.filled.element.hidden, filledShown] = [true, ""];
    filledFor = `${app.state.run} ${app.entry.within}`;
    showFindings(findings);
    showMatrix(matrix);
    fill(tallies, tallySections(reply.tallies, view.search));
    if (coverage) showCoverage(coverage, view);
    else sections.coverage.element.hidden = sections.filled.element.hidden = true;
    const pictured = showCheck(check);
    if (rewind) [scroll.scrollTop, rewind] = [0, false];
    await pictured;
    element.dataset.step = view.step;
    // Last, so that the rest need not wait for the count.
    if (timed) loadFilled();
  }, (error) => say(error.message));

  const loadFilled = oneAtATime(async () => {
    const [asked, most] = [filledFor, rows.filled];
    if (filledShown === `${asked} ${most}`) return;
    const filled = await app.ask("quality.filled", { rows: most });
    if (asked !== filledFor) return;
    filledShown = `${asked} ${most}`;
    sections.filled.element.hidden = !filled?.rows;
    if (filled?.rows) sections.filled.show(FILLED, "", filledTable(app, filled.outages), more("filled", filled.rows));
  }, (error) => sections.filled.show(FILLED, "", note(error.message)));

  const room = watchSize(scroll, load);
  return { element, show: load, close: () => [picture.close(), room.stop()] };
}
