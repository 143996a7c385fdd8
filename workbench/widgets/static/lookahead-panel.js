// The Look-ahead panel: the columns that depend on rows later than their own.

import { fill, h } from "./dom.js";
import { oneAtATime } from "./kernel.js";
import { section, table } from "./tallies.js";
import { mark, number } from "./words.js";

export function createPanel(app) {
  const scroll = h(".scroll", { tabindex: 0 });
  const say = (message) => fill(scroll, h(".nothing", {}, message));
  const find = h("button.primary", { type: "button", onclick: () => app.kernel.ask("lookahead").catch((error) => say(error.message)) }, "Find look-ahead");
  const summary = h("span", { role: "status" });

  const row = ({ label, column, step, title, reach, declared }) => h("tr", {},
    h("td.message", {}, h(".notice", {}, mark(declared ? "info" : "error"), h("button.link", { type: "button", title: "Show this column", onclick: () => app.reveal({ step, column }) }, label))),
    h("td", {}, title),
    h("td.tight", {}, reach));

  function list(title, hint, rows) {
    return section(title, hint, rows.length ? table(["Column", "Introduced by", "Reaches ahead"], rows.map(row)) : h(".note", {}, "None found."));
  }

  const load = oneAtATime(async () => {
    find.disabled = !app.state.traced || Boolean(app.progress);
    const found = app.state.traced && (await app.ask("lookahead.found"));
    summary.textContent = found?.summary ?? "";
    if (!app.state.traced) return say("Nothing has run yet. Press Preview.");
    if (!found) return say("A forecast trained on later values looks excellent, and then fails. This runs your own steps again on changed values, to see which columns move.");
    fill(scroll,
      list("Surprises", "found by changing later values", found.rows.filter((each) => !each.declared)),
      list("Declared", "what these steps are meant to do", found.rows.filter((each) => each.declared)),
      found.more > 0 && section(`${number(found.more)} more`, "see view.trace.lookahead()"),
      found.unprobed.length > 0 && section("Not probed", "", found.unprobed.map(([title, why]) => h(".notice", {}, mark("warning"), `${title}: ${why}`))));
  }, (error) => say(error.message));

  return {
    element: h(".panel", {}, h(".toolbar", {}, find, summary), scroll),
    show: load,
    progressed: () => (find.disabled = !app.state.traced || Boolean(app.progress)),
  };
}
