// The Fixtures panel: each saved case against the transform as it is now.

import { fill, h } from "../../core/dom.js";
import { Cancelled, oneAtATime } from "../../core/kernel.js";
import { count, mark, prose } from "../../core/words.js";

const LINE_KINDS = { "+": "is-added", "-": "is-removed", "@": "muted" };

export function createPanel(app) {
  const totals = h("span", { role: "status" });
  const alert = h(".alert", { role: "alert", hidden: true });
  const again = h("button", { type: "button", onclick: () => refresh() }, "Run again");
  const scroll = h(".scroll", { tabindex: 0 });

  function failed(error) {
    alert.hidden = false;
    fill(alert, prose(error.message));
  }

  /** The changes that can be undone, latest last. */
  const changes = [];
  const undo = h("button", { type: "button", hidden: true, onclick: () => change("undo", { ticket: changes.pop().ticket }) });

  // A press made meanwhile was aimed at a list that is about to change.
  async function change(request, params) {
    again.focus();
    alert.hidden = true;
    scroll.inert = true;
    let cancelled = false;
    const ticket = await app.ask(`fixtures.${request}`, params).catch((error) => {
      cancelled = error instanceof Cancelled;
      failed(error);
    });
    if (ticket) changes.push({ ticket, text: `Undo ${request} of ${params.label}` });
    [undo.hidden, undo.textContent] = [!changes.length, changes.at(-1)?.text];
    if (!cancelled) await load();
    scroll.inert = false;
  }

  const button = (text, title, request, { label, diff }) =>
    h("button", { type: "button", title, onclick: () => change(request, request === "accept" ? { label, diff } : { label }) }, text);

  function describe(found) {
    const lines = found.diff.split("\n").filter(Boolean).map((line) => h(`div.${LINE_KINDS[line[0]] ?? ""}`, {}, line));
    return h("section.section.case", { "aria-label": found.label },
      h(".case-head", {}, mark(found.status === "passed" ? "ok" : "error"), h("b", {}, found.label), h("span.muted", {}, found.status),
        h(".actions", {}, found.canAccept && button("Accept", "Make the record shown the expected one", "accept", found),
          found.canDelete && button("Delete", "Remove this case's files", "delete", found))),
      found.message && h(".failure-message", {}, prose(found.message)),
      lines.length > 0 && h(".diff", {}, lines));
  }

  const load = oneAtATime(async () => {
    const reply = await app.ask("fixtures.cases");
    if (!reply) return;
    const passed = reply.cases.filter((found) => found.status === "passed").length;
    fill(totals, reply.cases.length > 0 && `${passed} of ${count(reply.cases.length, "case")} passed `, h("span.muted", {}, reply.folder));
    fill(scroll, reply.cases.length ? reply.cases.map(describe) : h(".nothing", {}, "No fixtures yet. Under Rows, pick a row and press Save as fixture."));
  }, (error) => [fill(totals), fill(scroll), failed(error)]);

  function refresh() {
    alert.hidden = true;
    load();
  }

  return { element: h(".panel", {}, h(".toolbar", {}, again, totals, h(".actions", {}, undo)), alert, scroll), show: refresh };
}
