// The Fetch panel: each request that the sources made, and what their rows look like.

import { fill, h } from "../../core/dom.js";
import { oneAtATime } from "../../core/kernel.js";
import { age, count, elapsed, mark, number, prose } from "../../core/words.js";
import { detailList } from "../../grid/about.js";
import { section, table, tallySections } from "../tallies.js";

const PAGE = 20;

function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function request({ url, status, size: bytes, seconds, retries, cached, whole, error }) {
  const notes = [cached && "from the cache", retries > 0 && `${number(retries)} ${retries === 1 ? "retry" : "retries"}`, !whole && !error && "stopped early"];
  return h("tr", {},
    h("td.tight", {}, mark(error || status >= 400 ? "error" : "ok"), ` ${status ?? ""}`),
    h("td.message", {}, url, error && h(".muted", {}, prose(error))),
    h("td.tight.numeric", {}, size(bytes)),
    h("td.tight.numeric", {}, elapsed(seconds)),
    h("td.tight.muted", {}, notes.filter(Boolean).join(", ")));
}

const batch = ({ location, fetchedAt, rows, details }) =>
  h("tr", {}, h("td.message", {}, location, detailList(details)), h("td.tight.numeric", {}, rows === null ? "" : number(rows)), h("td.tight", {}, age(fetchedAt)));

const numeric = (text) => h("th.numeric", { scope: "col" }, text);

export function createPanel(app) {
  let rows = PAGE;
  const scroll = h(".scroll", { tabindex: 0 });
  const more = (total) => total > rows && h("button.more", { type: "button", onclick: () => [(rows += 5 * PAGE), scroll.focus({ preventScroll: true }), load()] }, `Show more of ${number(total)}`);

  function held({ step, title }, { location, count: total, spans }) {
    const refresh = ({ start, end }) => app.ask("fetch.expire", { step, start, end }).then(() => app.run(), (error) => say(error.message));
    const row = (span) => h("tr", {}, h("td.message", {}, span.where), h("td.tight.numeric", {}, number(span.rows)), h("td.tight.numeric", {}, number(span.empty)), h("td.tight", {}, age(span.fetchedAt)),
      h("td", {}, h("button", { type: "button", "aria-label": `Refresh ${span.where}`, title: "Ask the source for this span again", onclick: () => refresh(span) }, "Refresh")));
    return section(`${title}: held in the cache`, location, total ? table(["Span", numeric("Rows"), numeric("Empty cells"), "Fetched", ""], spans.map(row)) : h(".note", {}, "Nothing yet. Data that may still change is not kept."), more(total));
  }

  function source(found) {
    const openRows = () => app.reveal({ step: found.step });
    return [
      found.held && held(found, found.held),
      section(found.title, found.requestCount ? count(found.requestCount, "request") : "",
        h(".notice", {}, mark(found.failed ? "failed" : "ok"), h("button.link", { type: "button", title: "Show its rows", onclick: openRows }, prose(found.outcome))),
        found.requestCount > 0 && table(["Status", "Request", numeric("Size"), numeric("Time"), ""], found.requests.map(request)),
        more(found.requestCount),
        found.batchCount > 0 && table(["Rows came from", numeric(found.batches.every(({ rows }) => rows === null) ? "" : "Rows"), "Fetched"], found.batches.map(batch)),
        more(found.batchCount)),
      tallySections(found.tallies),
    ];
  }

  const say = (message) => fill(scroll, h(".nothing", {}, prose(message)));
  const load = oneAtATime(async () => {
    if (!app.state.traced) return say("Nothing has been fetched yet. Press Preview.");
    const sources = await app.ask("fetch.sources", { rows });
    if (sources) fill(scroll, sources.map(source));
  }, (error) => say(error.message));

  return { element: h(".panel", {}, scroll), show: load };
}
