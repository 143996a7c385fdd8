// The Look-ahead panel: the columns that depend on rows later than their own.

import { fill, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { mark, number } from "../core/words.js";
import { section, table } from "./tallies.js";

export function createPanel(app) {
  const scroll = h(".scroll", { tabindex: 0 });
  const say = (message) => fill(scroll, h(".nothing", {}, message));
  const summary = h("span", { role: "status" });
  const toolbar = h(".toolbar", {}, summary);
  let shown = "";

  const row = ({ label, column, step, title, line, reach, declared }) => h("tr", {},
    h("td.message", {}, h(".notice", {}, mark(declared ? "info" : "error"), h("button.link", { type: "button", title: "Show this column", onclick: () => app.reveal({ step, column }) }, label))),
    h("td", {}, title, line && `, line ${line}`),
    h("td.tight", {}, reach));

  function list(title, hint, rows) {
    return section(title, hint, rows.length ? table(["Column", "Introduced by", "Reaches ahead"], rows.map(row)) : h(".note", {}, "None found."));
  }

  const load = oneAtATime(async (superseded) => {
    toolbar.hidden = !app.state.traced;
    if (!app.state.traced) return say("Nothing has run yet. Press Preview.");
    const wanted = `${app.state.run} ${app.entry.within}`;
    if (wanted === shown) return;
    shown = summary.textContent = "";
    say("Following the links…");
    const found = await app.askUntilDone("lookahead.found", {}, superseded);
    if (!found) return;
    shown = wanted;
    summary.textContent = found.summary;
    fill(scroll,
      list("Surprises", "a forecast trained on these looks excellent, and then fails", found.rows.filter((each) => !each.declared)),
      list("Declared", "what these steps are meant to do", found.rows.filter((each) => each.declared)),
      found.more > 0 && section(`${number(found.more)} more`, "see view.trace.lookahead()"),
      found.unprobed.length > 0 && section("Not examined", "", found.unprobed.map(([title, why]) => h(".notice", {}, mark("warning"), `${title}: ${why}`))));
  }, (error) => say(error.message));

  return { element: h(".panel", {}, toolbar, scroll), show: load };
}
