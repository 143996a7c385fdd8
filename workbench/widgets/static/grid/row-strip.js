// The selected row: the rows that it was made from, and where it went.

import { fill, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { errorLine } from "../core/words.js";

export function createRowStrip(app, ask) {
  const element = h(".row-strip", { hidden: true });
  const fate = h("span", { role: "status" });
  const failed = (error) => fill(fate, errorLine(error));
  const link = (text, place) => h("button.link", { type: "button", title: "Show these rows", onclick: () => app.reveal({ step: app.step, ...place }) }, text);
  let selected = null;

  async function follow() {
    const asked = selected;
    const found = await ask("follow", { row: asked.row });
    if (!found || asked !== selected) return;
    const { ending, text, step, rowSet, reason, exact } = found;
    const opening = { dropped: "Dropped at ", reached: "It reached " }[ending] ?? "It reached no row of the result";
    fill(fate, opening, step && link(text, { step, rowSet }), reason && `: ${reason}`, exact ? "." : " (not exact).");
  }

  const load = oneAtATime(async () => {
    const asked = selected;
    const reply = asked && (await ask("row", { row: asked.row }));
    if (asked !== selected) return;
    element.hidden = !reply;
    if (!reply) return;
    fill(fate, h("button.link", { type: "button", onclick: () => follow().catch(failed) }, "Where did this row go?"));
    const sides = reply.behind.map(({ text, rowSet }, at) => [at > 0 && " and ", link(text, { rowSet })]);
    fill(element, h("b", {}, reply.label), sides.length > 0 && h("span", {}, "from ", sides), fate);
  }, failed);

  return {
    element,
    /** With no `row`, it hides. An answer stays while the cursor moves along the same row. */
    show(query = null, row = null) {
      if (query === selected?.query && row === selected?.row) return;
      selected = row === null ? null : { query, row };
      load();
    },
  };
}
