// The Look-ahead panel: the columns that read later rows, or are known after a decision.

import { fill, h, uniqueId } from "../../core/dom.js";
import { oneAtATime } from "../../core/kernel.js";
import { mark, number, prose } from "../../core/words.js";
import { section, table } from "../tallies.js";
import { timeLine } from "./time-line.js";

/** The fields for `decision`, `known` and `targets`. */
function createFields(changed) {
  const [columns, times, decisions] = [[], ["D-1 13:00", "D-1 10:00", "+1h", "always"], ["D-1 12:00", "-15min"]]
    .map((texts) => h("datalist", { id: uniqueId() }, texts.map((value) => h("option", { value }))));
  const input = (label, placeholder, list, value = "") => h("input", { type: "text", "aria-label": label, placeholder, list: list.id, value, spellcheck: "false" });
  const decision = input("Decision", "e.g. D-1 12:00", decisions);
  const targets = input("Targets", "e.g. price", columns);
  const pairs = h(".known-pairs");
  const pair = ([pattern, time] = ["", ""]) => h("span.known-pair", {}, input("Source column", "name or pattern", columns, pattern), input("Known at", "when", times, time));
  const typed = () => [...pairs.children].map((each) => [...each.querySelectorAll("input")].map(({ value }) => value.trim()));
  let names = [];

  const element = h(".deadline-fields", {
    oninput: () => typed().at(-1).some(Boolean) && pairs.append(pair()),
    // A column without its time is still being typed.
    onchange: () => typed().every(([pattern, time]) => time || !pattern) && changed(),
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && event.target.localName === "input" && changed(),
  },
  h("span", { title: "When each row's forecast is made, on the market's clock" }, "Decision"),
  h(".known-pairs", {}, decision, h("label", { title: "The columns that are forecast, separated by commas" }, "Targets", targets), h("button", { type: "button", onclick: changed }, "Check")),
  h("span", { title: "When source columns are published. This comes before what the sources say." }, "Known"), pairs, columns, times, decisions);
  fill(pairs, pair());

  return {
    element,
    read: () => ({
      decision: decision.value.trim(),
      known: Object.fromEntries(typed().filter((each) => each.some(Boolean)).map(([pattern, time]) => [pattern || "*", time])),
      targets: names.includes(targets.value) ? [targets.value] : targets.value.split(",").map((name) => name.trim()).filter(Boolean),
    }),
    write(fields) {
      [decision.value, targets.value] = [fields.decision, fields.targets.join(", ")];
      fill(pairs, Object.entries(fields.known).map(pair), pair());
    },
    offer(sourceColumns) {
      names = sourceColumns;
      fill(columns, names.map((value) => h("option", { value })));
    },
  };
}

export function createPanel(app) {
  const scroll = h(".scroll", { tabindex: 0 });
  const say = (message) => fill(scroll, h(".nothing", {}, prose(message)));
  const summary = h("span", { role: "status" });
  const toolbar = h(".toolbar", {}, summary);
  let shown = "";
  let edited = null;
  let touched = false;
  const fields = createFields(() => {
    edited = fields.read();
    load();
  });
  fields.element.addEventListener("input", () => (touched = true));

  const link = ({ label, column, step }, level) => h(".notice", {}, mark(level), h("button.link", { type: "button", title: "Show this column", onclick: () => app.reveal({ step, column }) }, label));
  const origin = ({ title, line }) => `${title}${line ? `, line ${line}` : ""}`;

  function items(title, hint, rows) {
    const row = (each) => h("tr", {}, h("td.message", {}, link(each, each.declared ? "info" : "error")), h("td", {}, origin(each)), h("td.tight", {}, each.reach));
    return section(title, hint, rows.length ? table(["Column", "Introduced by", "Reaches ahead"], rows.map(row)) : h(".note", {}, "None found."));
  }

  function features(title, hint, rows, line) {
    const row = (each) => h("tr", {},
      h("td.feature", {}, link(each, each.late ? "error" : each.unseen ? "warning" : "ok"), each.late && h(".note", {}, `${each.late} From ${origin(each)}.`)),
      h("td.lanes", {}, each.inputs.map(line.lane), each.unseen ? h(".note", {}, "Not all of its inputs could be seen.") : !each.inputs.length && h(".note", {}, "Always known.")));
    return section(title, hint, rows.length ? table([h("th.feature", { scope: "col" }, "Column"), h("th.lanes", { scope: "col" }, line.axis())], rows.map(row)) : h(".note", {}, "None."));
  }

  function lists({ timed, rows }) {
    const surprises = "a forecast trained on these looks excellent, and then fails";
    if (!timed) {
      return [
        items("Surprises", surprises, rows.filter((each) => !each.declared)),
        items("Declared", "what these steps are meant to do", rows.filter((each) => each.declared)),
      ];
    }
    const line = timeLine(rows.flatMap((each) => each.inputs));
    const unseen = rows.filter((each) => !each.late && each.unseen);
    return [
      features("Known too late", surprises, rows.filter((each) => each.late), line),
      unseen.length > 0 && features("Not sure", "see what was not examined, below", unseen, line),
      features("Known in time", "a bar spans the rows, and shows when the newest value that each reads is known", rows.filter((each) => !each.late && !each.unseen), line),
    ];
  }

  const question = () => JSON.stringify([app.state.run, app.entry.within, edited]);

  const load = oneAtATime(async () => {
    fields.element.hidden = !app.state.traced;
    const wanted = question();
    if (app.state.traced && wanted === shown) return;
    shown = "";
    fill(summary);
    toolbar.hidden = true;
    if (!app.state.traced) return say("Nothing has run yet. Press Preview.");
    say("Following the links…");
    const found = await app.ask("lookahead.found", { fields: edited }, () => wanted !== question());
    if (!found) return;
    shown = wanted;
    toolbar.hidden = false;
    fields.offer(found.sourceColumns);
    if (!touched) fields.write(found.fields);
    if (found.mistake) {
      fill(summary, h(".notice", { role: "alert" }, mark("error"), h("span", {}, prose(found.mistake))));
      return fill(scroll);
    }
    fill(summary, h("b", {}, found.summary), found.caveats.map((text) => h(".note", {}, prose(text))));
    fill(scroll,
      lists(found),
      found.more > 0 && section(`${number(found.more)} more`, "see view.trace.lookahead()"),
      found.unprobed.length > 0 && section("Not examined", "", found.unprobed.map(([title, why]) => h(".notice", {}, mark("warning"), h("span", {}, prose(`${title}: ${why}`))))));
  }, (error) => say(error.message));

  return { element: h(".panel.keeps-layout", {}, fields.element, toolbar, scroll), show: load };
}
