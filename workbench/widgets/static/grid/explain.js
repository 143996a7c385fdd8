// Why a cell holds what it does: a chain of hops, each a link to that cell at that step.

import { fill, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { number, prose } from "../core/words.js";

// A cell that the arrow keys only pass over needs no explanation.
const PAUSE_MILLISECONDS = 250;
// What the explanation may take from the grid.
const ROOM_PIXELS = 140;

export function createExplainer(app, ask) {
  const title = h("summary");
  const chain = h(".hops");
  const conditions = h(".conditions");
  const element = h("details.explain", { open: true, hidden: true, ontoggle: () => element.open && stale && load() }, title, chain, conditions);
  // The view grows to hold a long chain, and does not shrink again, or the page would jump at each cell.
  let tallest = ROOM_PIXELS;
  const growing = new ResizeObserver(() => {
    tallest = Math.max(tallest, element.offsetHeight);
    const body = /** @type {HTMLElement} */ (element.closest(".wb-body"));
    requestAnimationFrame(() => body?.style.setProperty("--wb-more-height", `${tallest - ROOM_PIXELS}px`));
  });
  growing.observe(element);
  let cursor = null;
  let stale = false;
  let timer;
  // The hop just followed. The chain stays while the user walks along it.
  let followed = null;

  const following = (place) => ({ currentTarget }) => {
    followed = place;
    for (const other of element.querySelectorAll("button")) other.ariaCurrent = String(other === currentTarget);
    app.reveal(place);
  };

  /** A column is named where it changes, since a real name can be as long as a sentence. */
  function hopButton(hop, columnBefore) {
    const place = [hop.title, hop.column !== columnBefore && hop.column, hop.when].filter(Boolean).join(" · ");
    const hint = hop.rowSet ? "Show these rows" : `Go to this cell, which is ${hop.value ?? "empty"}`;
    return h(`button.hop.${hop.exact ? "" : "is-guess"}`, { type: "button", title: hint, onclick: following(hop) },
      h("span.muted", {}, place, !hop.exact && " · not exact"), h("span", {}, hop.sentence));
  }

  const load = oneAtATime(async (superseded) => {
    if (!cursor || !element.open) return;
    const asked = cursor;
    const reply = await ask("explain", asked.place);
    if (!reply || superseded() || asked !== cursor) return;
    stale = false;
    // An arrow leads to what a hop came from; a plus, to another of the same hop's inputs.
    const joint = (hop, at) => at > 0 && h("span.muted", { "aria-hidden": true }, hop.depth > reply.hops[at - 1].depth && !reply.hops[at - 1].isSource ? "←" : "+");
    fill(chain, reply.hops.map((hop, at) => h(".hop-joint", {}, joint(hop, at), hopButton(hop, at ? reply.hops[at - 1].column : asked.name))), reply.more > 0 && h("span.muted", {}, `and ${number(reply.more)} more`));
    if (!reply.exact) title.append(h("span.muted", {}, " Not exact: part of this was inferred."));
    const chosen = await ask("conditions", asked.place);
    if (!chosen?.conditions.length || asked !== cursor) return;
    const link = (each) => h("button.link", { type: "button", title: each.where, onclick: following(each) }, each.title);
    fill(conditions, h("span.muted", { title: "These chose which cells make the value, and are no part of it" }, "Chosen by"), chosen.conditions.map(link), chosen.more > 0 && `and ${number(chosen.more)} more`);
  }, (error) => fill(chain, h("span", { role: "alert" }, prose(error.message))));

  return {
    element,
    close: () => growing.disconnect(),
    clear() {
      if (followed) return;
      cursor = null;
      element.hidden = true;
    },
    show(place, cell) {
      if (followed?.step === app.step) return void (followed = null);
      followed = null;
      [cursor, stale, element.hidden] = [{ place: { ...place }, name: cell.column }, true, false];
      fill(title, h("b", {}, `Why is ${cell.column} ${cell.value?.slice(0, 40) ?? "empty"} at ${/^\d+$/.test(cell.label) ? "row " : ""}${cell.label}?`));
      fill(chain, h("span.muted", { style: { height: `${chain.clientHeight - 2}px` } }, "…"));
      fill(conditions);
      clearTimeout(timer);
      timer = setTimeout(load, PAUSE_MILLISECONDS);
    },
  };
}
