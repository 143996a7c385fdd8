// The Details panel: a step's schema, settings, error and messages.

import { fill, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { errorPage, mark } from "../core/words.js";
import { failure } from "../grid/about.js";
import { section, table } from "./tallies.js";

export function createPanel(app) {
  const scroll = h(".scroll", { tabindex: 0 });
  const pair = ([name, value]) => h("tr", {}, h("th.name", { scope: "row" }, name), h("td.field", {}, value));
  const line = ([level, message]) => h(".notice", {}, mark(level), h("span.field", {}, message));

  const load = oneAtATime(async (superseded) => {
    const reply = await app.ask("details.step", { step: app.step });
    if (!reply || superseded()) return;
    fill(scroll,
      reply.error && section("Error", "", failure(reply.error)),
      reply.sections.filter(([, pairs]) => pairs.length).map(([title, pairs]) => section(title, "", table(null, pairs.map(pair)))),
      section("Log", "", reply.log.length ? reply.log.map(line) : h(".note", {}, app.state.traced ? "No messages." : "Nothing has run yet.")));
  }, (error) => fill(scroll, errorPage(error)));

  return { element: h(".panel", {}, scroll), show: load };
}
