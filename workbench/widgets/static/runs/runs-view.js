// Past runs as a table. The one that is opened gets a bar of actions, and a workbench beneath.

import { fill, h } from "../core/dom.js";
import { connect, oneAtATime } from "../core/kernel.js";
import { elapsed, mark, number, prose } from "../core/words.js";
import { STATUS_MARKS, createOpenedRun, localTime } from "./opened-run.js";

const PAGE = 20;

export function render({ model, el }) {
  const kernel = connect(model);
  const first = model.get("_state");
  let most = PAGE;
  let selected = null;

  const opened = createOpenedRun(kernel);
  const body = h("tbody");
  const more = h("div");
  const search = h("input", { type: "search", placeholder: "Find run", "aria-label": "Find run", size: 14, oninput: () => load() });
  const onlyFailed = h("input", { type: "checkbox", onchange: () => load() });
  const load = oneAtATime(async () => show(await kernel.ask("list", { most, failed: onlyFailed.checked, search: search.value })), opened.failed);

  function open(id) {
    selected = id;
    for (const row of body.children) row.setAttribute("aria-current", row.getAttribute("data-run") === id);
    opened.open(id);
  }

  const line = (run) => h("tr", { "data-run": run.id, "aria-current": run.id === selected, onclick: () => open(run.id) },
    h("td", {}, mark(STATUS_MARKS[run.status]), " ", run.status),
    h("td", {}, localTime(run.began)),
    h("td", {}, h("button.link", { type: "button", title: `Open run ${run.id}, which ran in ${run.folder}` }, run.name)),
    h("td", {}, run.covers),
    h("td.muted", {}, run.seconds === null ? "" : elapsed(run.seconds)),
    h("td.message", {}, run.status === "unfinished" ? "Still going, or killed" : run.summary));

  function show({ rows, total, unreadable }) {
    const filtered = search.value || onlyFailed.checked;
    fill(body, rows.map(line));
    fill(more,
      total > rows.length && h("button.more", { type: "button", onclick: () => [(most += 2 * PAGE), load()] }, `Show more of ${number(total)}`),
      !total && h(".nothing", {}, prose(filtered ? "No run matches." : "No run has been recorded yet. A materialization, a backfill, a record run or `workbench run` leaves one.")),
      unreadable.map((problem) => h(".notice", {}, mark("warning"), h("span", {}, problem))));
  }

  const head = h("thead", {}, h("tr", {}, ["Status", "Began", "Run", "Window", "Took", "Outcome"].map((title) => h("th", {}, title))));
  const list = !first.alone && [
    h(".header", {}, h(".header-row", {}, h(".title", {}, h("b", {}, "Past runs")), h(".actions", {}, h("label", {}, onlyFailed, "Only failed"), search))),
    h(".runs-list", {}, h("table.table", {}, head, body), more),
  ];
  // The notebook's shortcuts match whatever has the focus.
  const keepKeys = (event) => event.target.setAttribute("data-lm-suppress-shortcuts", "true");
  fill(el, h(".root.runs", { onfocusin: keepKeys }, list, opened.element), opened.beneath);
  if (first.alone) open(first.alone);
  else show(first);
  return () => kernel.close();
}
