// Filtering the grid's rows: a form that adds a filter, and a chip for each one in force.

import { fill, h, uniqueId } from "../core/dom.js";

// How many values each test takes.
const TESTS = { is: 1, "is not": 1, contains: 1, "is between": 2, "is empty": 0, "is not empty": 0, expression: 1 };

function describe({ test, column, value, upper }) {
  if (test === "expression") return value;
  if (test !== "is between") return `${column} ${test} ${TESTS[test] ? value : ""}`.trim();
  return value && upper ? `${value} ≤ ${column} ≤ ${upper}` : `${column} ${upper ? `≤ ${upper}` : `≥ ${value}`}`;
}

export function createFilters(changed) {
  let filters = [];
  let columns = [];
  const text = (label, attributes = {}) => h("input", { type: "text", "aria-label": label, size: 10, spellcheck: "false", ...attributes });
  const names = h("datalist", { id: uniqueId() });
  const listColumns = () => fill(names, columns.map(([name]) => h("option", { value: name })));
  const column = text("Filter column", { list: names.id, placeholder: "Column", size: 14, required: true, onfocus: listColumns });
  const test = h("select", { "aria-label": "Test", onchange: arrange }, Object.keys(TESTS).map((name) => h("option", {}, name)));
  const value = text("Value");
  const upper = text("Upper value", { placeholder: "to" });
  const form = h("form.toolbar.shaded", { onsubmit: add, onkeydown }, column, names, test, value, upper, h("button", { type: "submit" }, "Add filter"));
  const chips = h(".toolbar");

  // JupyterLab stops Enter from submitting a form inside a cell.
  function onkeydown(event) {
    if (event.key !== "Enter" || event.target.tagName !== "INPUT") return;
    event.preventDefault();
    form.requestSubmit();
  }

  function arrange() {
    const isExpression = test.value === "expression";
    column.hidden = column.disabled = isExpression;
    value.hidden = TESTS[test.value] < 1;
    upper.hidden = TESTS[test.value] < 2;
    value.classList.toggle("wb-grow", isExpression);
    value.placeholder = isExpression ? "price > 100 and `price_d-1` < 0" : upper.hidden ? "value" : "from";
    value.required = isExpression;
  }

  function add(event) {
    event.preventDefault();
    const typed = column.value.trim().toLowerCase();
    const exact = columns.some(([name]) => name === column.value);
    const name = exact ? column.value : (columns.find(([each]) => each.toLowerCase() === typed)?.[0] ?? column.value);
    if (!upper.hidden && !value.value.trim() && !upper.value.trim()) return value.focus();
    filters = [...filters, { test: test.value, column: name, value: value.value, upper: upper.value }];
    changed(filters);
    value.value = upper.value = "";
  }

  function chip(filter, problem) {
    const label = `Remove the filter ${describe(filter)}`;
    const remove = () => changed((filters = filters.filter((other) => other !== filter)));
    return h(`span.chosen.${problem ? "is-warning" : ""}`, {},
      h("span", {}, problem ? [h("s", {}, describe(filter)), ` Not applied. ${problem}`] : describe(filter)),
      h("button.icon", { type: "button", "aria-label": label, title: label, onclick: remove }, "×"));
  }

  arrange();
  return {
    form,
    chips,
    show(inForce, table) {
      [filters, columns] = [inForce, [...table.index.name.split(" · ").map((name) => [name]), ...table.columns]];
      fill(chips, filters.map((filter, position) => chip(filter, table.filterProblems[position])));
    },
  };
}
