// The Log panel: this run's messages, warnings and findings, step by step.

import { fill, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { count, errorPage, mark } from "../core/words.js";
import { findingText } from "../grid/about.js";

export function createPanel(app) {
  let entries = [];
  let run = null;
  let listed = [];
  const problemsOnly = h("input", { type: "checkbox", onchange: draw });
  const stepOnly = h("input", { type: "checkbox", onchange: draw });
  const totals = h(".size.muted");
  const list = h(".scroll", { tabindex: 0, "aria-label": "Log entries" });
  const toolbar = h(".toolbar", {}, h("label", {}, problemsOnly, "Warnings and errors only"), h("label", {}, stepOnly, "This step only"), totals);

  function draw() {
    const level = (name) => count(entries.filter((entry) => entry.level === name).length, name);
    totals.textContent = `${level("error")} · ${level("warning")}`;
    const shown = entries.filter((entry) => !(problemsOnly.checked && entry.level === "info") && !(stepOnly.checked && entry.step !== app.step));
    // Another step mostly moves only the highlight.
    const same = list.querySelector("tr") && shown.length === listed.length && shown.every((entry, at) => entry === listed[at]);
    if (!same) fill(list, shown.length ? h("table.table.log", {}, h("tbody", {}, shown.map(line))) : h(".nothing", {}, "Nothing to show."));
    listed = shown;
    list.querySelectorAll("tr").forEach((row, at) => row.setAttribute("aria-current", String(shown[at].step === app.step)));
  }

  function line(entry, position, shown) {
    const firstOfStep = shown[position - 1]?.step !== entry.step;
    return h(`tr.${firstOfStep ? "first" : ""}`, {},
      h("th", { scope: "row" }, firstOfStep && h("button.link", { type: "button", onclick: () => app.select(entry.step) }, entry.title)),
      h("td", {}, mark(entry.level)),
      h(`td.message.${entry.message.includes("\n") ? "printed" : ""}`, {}, findingText(app, entry),
        entry.firstSeen && entry.firstSeen !== entry.title && h("span.muted", {}, ` · first seen at ${entry.firstSeen}`)));
  }

  const load = oneAtATime(async () => {
    toolbar.hidden = !app.state.traced;
    if (!app.state.traced) return fill(list, h(".nothing", {}, "Nothing has run yet. Press Preview."));
    if (run !== app.state.run) {
      const found = await app.ask("log.entries");
      if (!found) return;
      [entries, run] = [found, app.state.run];
    }
    draw();
  }, (error) => fill(list, errorPage(error)));

  return { element: h(".panel.keeps-layout", {}, toolbar, list), show: load };
}
