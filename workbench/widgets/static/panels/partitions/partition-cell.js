// What is known of one cell of the Partitions grid: its last write, or why there was none.

import { h } from "../../core/dom.js";
import { age, count, mark, prose } from "../../core/words.js";
import { failure } from "../../grid/about.js";

export function describeCell({ step, key }, cell, openRun) {
  const summary = h("div", {}, h("b", {}, step), key && ` at ${key}`, `: ${cell.status}`, cell.rows !== null && `, ${count(cell.rows, "row")}`,
    cell.writtenAt && [", written ", age(cell.writtenAt)], cell.reason && !cell.failure && [". ", prose(cell.reason)],
    cell.hasRun && [" ", h("button", { type: "button", title: "It opens beneath this view.", onclick: openRun }, cell.status === "failed" ? "Open the run that failed" : "Open the run that wrote it")]);
  const log = cell.log.map(([level, message]) => h(".notice", {}, mark(level), h("span", {}, message)));
  return h(".cell-story", { tabindex: 0 }, summary, cell.failure && failure(cell.failure), log.length > 0 && h("div", { role: "log" }, log));
}
