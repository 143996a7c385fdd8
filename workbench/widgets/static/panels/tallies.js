// Shares as bars, and the plain tables that several panels use.

import { h } from "../core/dom.js";
import { number } from "../core/words.js";

export function table(header, rows) {
  const heading = (cell) => (cell instanceof Node ? cell : h("th", { scope: "col" }, cell));
  const head = header && h("thead", {}, h("tr", {}, header.map(heading)));
  return h(".table-holder", {}, h("table.table.ruled", {}, head, h("tbody", {}, rows)));
}

export function section(title, hint, ...content) {
  return h("section.section", {}, h(".section-head", {}, h("h4", {}, title), h("span.muted", {}, hint)), content);
}

function rate([label, count, total, note]) {
  // Rounded down, so that only a whole share reads 100%.
  const percent = !total ? "" : count === total ? "100%" : `${(Math.floor((1000 * count) / total) / 10).toFixed(1)}%`;
  const bar = h(`.share.${count < total ? "is-partial" : ""}`, { "aria-hidden": true }, h("i", { style: { width: `${total && (100 * count) / total}%` } }));
  return h("tr", {}, h("th.name", { scope: "row" }, label), h("td.message.muted", {}, note), h("td", {}, bar),
    h("td.tight.numeric", {}, percent), h("td.tight.numeric.muted", {}, `${number(count)} of ${number(total)}`));
}

export function tallySections(tallies, search = "") {
  return tallies.map(({ title, rates, more, whenEmpty }) => {
    const shown = rates.filter(([label]) => label.toLowerCase().includes(search.trim().toLowerCase()));
    const none = rates.length ? "No field matches." : whenEmpty;
    return section(title, more ? `the first ${number(rates.length)}` : "", shown.length ? table(null, shown.map(rate)) : h(".note", {}, none));
  });
}
