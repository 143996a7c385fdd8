// The Quality panel's tables.

import { h } from "../../core/dom.js";
import { count, mark, number } from "../../core/words.js";
import { hasRows, remedyButtons } from "../../grid/about.js";
import { table } from "../tallies.js";

const link = (text, title, onclick) => h("button.link", { type: "button", title, onclick }, text);

export function findingsTable(app, findings, own) {
  const row = (finding) => {
    const prefix = `${finding.column}: `;
    const text = finding.message.startsWith(prefix) ? finding.message.slice(prefix.length) : finding.message;
    return h("tr", {},
      h("td.message", {}, h(".notice", {}, mark(finding.level), h("span", {}, hasRows(finding) ? link(text, "Show these rows", () => app.reveal(finding)) : text, remedyButtons(app, finding)))),
      h("td", {}, finding.column),
      h("td.where", {}, finding.where),
      !own && h("td", {}, link(finding.check, "Select this step", () => app.select(finding.step))),
      h("td", {}, finding.firstSeen));
  };
  return table(["Finding", "Column", "Where", !own && "Found by", "First seen at"].filter(Boolean), findings.map(row));
}

export function gapsTable(app, gaps) {
  const row = (gap) => h("tr", {},
    h("td", {}, link(gap.message, "Show these rows", () => app.reveal({ ...gap, step: app.step }))),
    h("td", {}, gap.column),
    h("td", {}, gap.where),
    h("td", {}, gap.firstSeen));
  return table(["Longest gaps", "Column", "Where", "First seen at"], gaps.map(row));
}

export function filledTable(app, outages) {
  const row = (outage) => h("tr", {},
    h("td", {}, link(outage.where, "Show the filled cells", () => app.reveal(outage))),
    h("td", {}, outage.column),
    h("td", {}, outage.firstSeen),
    h("td", {}, `${outage.filledBy}, ${count(outage.cells, "cell")}`),
    h("td.numeric", {}, `${outage.exact ? "" : "at least "}${number(outage.finalCells)}`));
  return table(["Outage", "Column", "First seen at", "Filled by", h("th.numeric", { scope: "col" }, "Final cells resting on them")], outages.map(row));
}

export function statsTable({ header, cells }) {
  const kind = (column) => (header[column][1] ? "numeric" : "");
  const rows = cells[0].map((_, row) => h("tr", {}, cells.map((texts, column) => h(`td.tight.${kind(column)}`, {}, texts[row]))));
  return table(header.map(([name], column) => h(`th.tight.${kind(column)}`, { scope: "col" }, name)), rows);
}

const MEANINGS = { error: "error", warning: "warning", passed: "passed", unknown: "the check does not say", described: "only described" };

export function matrixTable(app, { checks, signs, matrix }) {
  const sign = (state) => state && h(`span.mark.is-${state === "passed" ? "ok" : state}`, { role: "img", "aria-label": MEANINGS[state], title: MEANINGS[state] }, signs[state]);
  const heading = ([name, title, group]) => h("th.centred", { scope: "col" }, link(title, "Select this step", () => app.select(name)), h(".column-type", {}, group));
  const row = ([label, states, verdict]) => h("tr", {},
    h("th", { scope: "row" }, label),
    states.map((state) => h("td.centred", {}, sign(state))),
    h("td", {}, verdict && h("span.badge.is-empty", {}, verdict)));
  const used = Object.keys(MEANINGS).filter((state) => matrix.some(([, states]) => states.includes(state)));
  return [
    table(["Column", ...checks.map(heading), ""], matrix.map(row)),
    h(".legend", {}, used.map((state) => h("span", {}, sign(state), MEANINGS[state]))),
  ];
}
