// The Data panel: the toolbar over the grid, and the selected cell's details under it.

import { fill, h } from "../core/dom.js";
import { Cancelled, oneAtATime } from "../core/kernel.js";
import { repeating } from "../core/presses.js";
import { count, errorLine, number, prose } from "../core/words.js";
import { aboutStep, settingsOf } from "../grid/about.js";
import { valueOrEmpty } from "../grid/cells.js";
import { createExplainer } from "../grid/explain.js";
import { createExporter } from "../grid/exporter.js";
import { createFilters } from "../grid/filters.js";
import { createGrid } from "../grid/grid.js";
import { createRowStrip } from "../grid/row-strip.js";

const FRESH = { search: "", sort: null, descending: false, rows: "all", filters: [], rowSet: null };

export function createPanel(app) {
  let wanted = { ...FRESH };
  // The query, run and layout of the table on screen, which lag behind while a request is out.
  let query = null;
  let run = null;
  let dates = null;
  let table = null;
  let target = null;
  let keepRow = true;
  // The cell last picked. It outlasts steps and filters in which it is not to be seen.
  let picked = null;
  let remark = null;
  // Where the gap or finding just opened first appeared.
  let cause = null;
  let painted = false;
  let aimedAt = null;

  const ask = (request, params) => app.ask(`data.${request}`, { query, ...params });
  const current = () => table && run === app.state.run;
  const failed = (error) => fill(detail, errorLine(error));

  const grid = createGrid({
    page: (rows, columns) => current() && ask("page", { rows, columns }),
    profiles: (columns) => current() && ask("profiles", { columns }),
    orderOf: (column) => (query.sort === sortKey(column) ? (query.descending ? "descending" : "ascending") : null),
    sortBy(column) {
      const again = wanted.sort === sortKey(column);
      change({ sort: again && wanted.descending ? null : sortKey(column), descending: again && !wanted.descending }, false);
    },
    cursorMoved(byUser, note) {
      const { row, column } = grid.cursor ?? {};
      // 19:15 stays the time in hand at a step that has only 19:00.
      const time = !byUser && picked?.clock && table.index.timed && { label: picked.label, clock: picked.clock };
      if (row >= 0 && column >= 0) picked = { ...placeOf(row), ...time, name: table.columns[column][0] };
      else if (byUser) picked = null;
      remark = [note, byUser && cause].filter(Boolean).join(" ") || null;
      if (byUser) cause = null;
      describeCell();
    },
    copy: () => exporter.copySelection(),
    failed,
  });
  const argumentsNow = () => JSON.stringify(app.state.arguments);
  const placeOf = (row) => ({ query, row, run, dates, label: grid.labelAt(row), clock: table.index.timed ? { zone: table.index.zone } : null });

  /** A row's number means another row once the dates have changed. Its time does not. */
  function anchorOf(place) {
    if (!place || (!place.clock && place.dates !== argumentsNow())) return null;
    return { query: place.query, row: place.row, label: place.label, clock: place.clock, earlier_run: place.run !== app.state.run };
  }

  const sortKey = (column) => (column < 0 ? "" : table.columns[column][0]);

  const search = h("input", { type: "search", placeholder: "Find column", "aria-label": "Find column", size: 11, oninput: () => change({ search: search.value }) });
  const jump = h("input", { type: "text", size: 13, spellcheck: "false", onkeydown: (event) => event.key === "Enter" && goTo(jump.value) });
  const toggle = (rows) => h("input", { type: "checkbox", onchange: (event) => change({ rows: event.target.checked ? rows : "all", rowSet: null }, rows === "changed") });
  const [changedOnly, removedOnly] = [toggle("changed"), toggle("removed")];
  const removedText = h("span");
  const removed = h("label", {}, removedOnly, removedText);
  const arrow = (text, label, direction) => h("button.icon", { type: "button", "aria-label": label, title: label, onclick: () => goToChange(direction) }, text);
  const [previous, next] = [arrow("‹", "Previous change", -1), arrow("›", "Next change", 1)].map(repeating);
  const position = h("span.position", { "aria-live": "polite" });
  const stepper = h(".stepper", {}, previous, position, next);
  const changedLabel = h("label", {}, changedOnly, "Changed rows only");
  const size = h(".size.muted");
  const filters = createFilters((chosen) => change({ filters: chosen }, false));
  const say = (...content) => fill(detail, content);
  const exporter = createExporter(app, { ask, selection: grid.selection, say, failed });
  const drawers = [drawer("Filter", filters.form), drawer("Export", exporter.element)];
  const toolbar = h("div", {},
    h(".toolbar", {}, search, jump, changedLabel, stepper, removed, h(".actions", {}, drawers)),
    filters.form, exporter.element, filters.chips);

  function drawer(title, content) {
    const button = h("button.drawer", { type: "button", "aria-expanded": false, onclick() {
      const opening = content.hidden;
      for (const other of drawers) if (other !== button && other.ariaExpanded === "true") other.click();
      content.hidden = !opening;
      button.ariaExpanded = opening;
      if (opening) content.querySelector("input, button").focus({ preventScroll: true });
    } }, title);
    content.hidden = true;
    return button;
  }
  const about = h(".about", { tabindex: -1 });
  const nothing = h(".nothing", { hidden: true });
  const detail = h(".detail", { "aria-live": "polite" });
  const explainer = createExplainer(app, ask);
  const footer = h(".footer", {}, detail, size);
  const rowStrip = createRowStrip(app, ask);
  const rowSetText = h("span", { role: "status" });
  const rowSetBar = h(".row-set", { hidden: true }, rowSetText, h("button.link", { type: "button", onclick: () => [grid.element.focus({ preventScroll: true }), change({ rowSet: null })] }, "Back to all rows"));
  const element = h(".panel.data", {}, about, toolbar, rowSetBar, h(".grid-holder", {}, grid.element, nothing), footer, rowStrip.element, explainer.element);

  function change(values, keep = true) {
    wanted = { ...wanted, ...values };
    keepRow &&= keep;
    load();
  }

  const load = oneAtATime(async (superseded) => {
    if (!app.state.traced) return;
    // Chosen rows belong to the step and the run that they were asked for at.
    if (aimedAt !== `${app.state.run} ${app.step}`) wanted.rowSet = null;
    const asked = { ...wanted, step: app.step };
    // The first paint lacks only the diff, and the user may be scrolling or selecting in it by now.
    if (current() && table.changes === null && !target && JSON.stringify(asked) === JSON.stringify(query)) return complete(superseded);
    if (run !== app.state.run && (picked?.query.rowSet || query?.rowSet)) [picked, keepRow] = [null, false];
    if (grid.cursor && !grid.cursorOnScreen) picked = null;
    if (picked && grid.cursor) picked.label ??= grid.labelAt(grid.cursor.row);
    const carried = keepRow && picked ? { ...picked, offset: grid.cursor ? grid.cursor.row - grid.top : 3 } : null;
    const anchor = anchorOf(carried ?? (keepRow && table && grid.top > 0 && placeOf(grid.top)));
    const reply = await app.ask("data.open", { query: asked, anchor, target, leftmost: grid.leftmost() });
    if (!reply || superseded()) return;
    [target, keepRow] = [null, true];
    present(asked, reply, carried);
  }, (error) => {
    // A cancelled sort or filter gives way to the rows that are on screen.
    if (error instanceof Cancelled && current() && query.step === app.step) {
      [wanted, target, search.value] = [{ ...query }, null, query.search];
      showQuery();
      return say(h("span.muted", {}, "Cancelled."));
    }
    showNothing(error.message);
    fill(about);
  });

  async function complete(superseded) {
    const found = await app.ask("data.changes", { query });
    if (!found || superseded()) return;
    keepRow = true;
    table.changes = found.changes;
    if (found.marked) return void load();
    previous.disabled = next.disabled = !table.changes;
    grid.suggest(found.changedColumns);
    describeCell();
  }

  function showNothing(message) {
    table = null;
    explainer.clear();
    rowStrip.show();
    toolbar.hidden = rowSetBar.hidden = footer.hidden = grid.element.hidden = true;
    nothing.hidden = !message;
    fill(nothing, prose(message));
  }

  function present(asked, reply, carried = null) {
    const [sameStep, sameRun] = [asked.step === query?.step, run === app.state.run];
    [query, run, dates] = [asked, app.state.run, argumentsNow()];
    element.dataset.step = query.step;
    fill(about, aboutStep(app, reply.table?.rowSet ? { ...reply.about, note: "" } : reply.about, reply.table?.note, element.clientWidth > 600));
    if (!reply.table) return showNothing("");
    table = reply.table;
    toolbar.hidden = footer.hidden = grid.element.hidden = false;
    rowSetBar.hidden = !table.rowSet;
    rowSetText.textContent = table.rowSet;
    nothing.textContent = emptyMessage(reply.about);
    nothing.hidden = !nothing.textContent;
    jump.placeholder = jump.ariaLabel = table.index.timed ? "Go to time" : "Go to row";
    jump.title = table.index.timed ? `Such as 2024-03-12 08:00 (${table.index.type}), then Enter` : "";
    changedLabel.hidden = !table.compared;
    stepper.hidden = !table.compared || table.showing === "removed";
    showQuery();
    removed.hidden = !table.removedRows;
    removedText.textContent = `${number(table.removedRows)} removed`;
    previous.disabled = next.disabled = !table.changes;
    const part = (shown, all, noun) => (shown === all ? "" : `${number(shown)} of `) + count(all, noun);
    size.textContent = `${part(table.rows, table.allRows, "row")} · ${part(table.columns.length, table.allColumns, "column")}`;
    grid.open(table, { sameStep, sameRun, carried });
  }

  function showQuery() {
    filters.show(query.filters, table);
    changedOnly.checked = table.showing === "changed";
    removedOnly.checked = table.showing === "removed";
  }

  function emptyMessage({ whyNoRows }) {
    if (whyNoRows && !table.allRows) return whyNoRows;
    if (table.allColumns && !table.columns.length) return `No column matches “${query.search}”.`;
    if (table.rows) return "";
    if (query.filters.length) return "No row passes the filters.";
    return table.showing === "changed" ? "This step changed no existing cell and added no row." : "No rows.";
  }

  function showPosition(change) {
    if (table.changes === null) position.textContent = "…";
    else if (change) position.textContent = `change ${number(change)} of ${number(table.changes)}`;
    else position.textContent = table.changes ? count(table.changes, "changed row") : "no cell changed";
  }

  const describeCell = oneAtATime(async (superseded) => {
    if (!current()) return;
    const cursor = grid.cursor;
    const { rows, columns } = grid.selection() ?? {};
    const cells = rows && (rows[1] - rows[0]) * (columns[1] - columns[0]);
    rowStrip.show(query, rows && rows[1] - rows[0] === 1 ? cursor.row : null);
    if (cells !== 1 || cursor.column < 0) explainer.clear();
    if (cells > 1) return say(h("span.muted", {}, `${count(cells, "cell")} selected. Ctrl+C copies them.`));
    if (!cursor || cursor.row < 0 || cursor.column < 0) {
      showPosition(null);
      return fill(detail, h("span.muted", {}, cursor?.row < 0 ? "Press Enter to sort." : "Select a cell to see it in full."));
    }
    const cell = await ask("cell", cursor);
    if (!cell || superseded() || !table) return;
    showPosition(cell.change);
    if (/^\d+$/.test(cell.label)) app.row = Number(cell.label);
    explainer.show(cursor, cell);
    const long = cell.old?.length > 60;
    fill(detail, h("span", {},
      remark && h("b.is-warning", {}, `${remark} `),
      h("b", {}, cell.column), h("span.muted", {}, ` at ${cell.label}: `),
      cell.state && !long && ["was ", valueOrEmpty(cell.old), ", now "],
      h("b.value", {}, valueOrEmpty(cell.value)),
      cell.state && long && ["\nwas ", valueOrEmpty(cell.old)],
      cell.line && h("span.muted", {}, ` · ${cell.line}`)));
  }, failed);

  async function moveBy(request, params) {
    const asked = table;
    const found = await ask(request, params).catch((error) => void failed(error));
    if (found && asked === table) grid.moveTo(found.row, found.column ?? Math.max(0, grid.cursor?.column ?? 0), { centre: true, remark: found.remark });
  }

  const goTo = (text) => text.trim() && moveBy("find_row", { text });

  // In turn, so that each of several quick clicks starts from where the last one landed.
  let moving = Promise.resolve();
  function goToChange(direction) {
    moving = moving.then(() => moveBy("change", { row: grid.cursor?.row ?? grid.top - Math.max(direction, 0), direction }));
  }

  return {
    element,
    aim(place) {
      const { column, start, end, position, rowSet = null } = place;
      target = (column ?? start ?? position ?? null) === null ? null : { column, start, end, position };
      aimedAt = `${app.state.run} ${place.step}`;
      if (rowSet) keepRow = false;
      cause = place.firstSeen && place.end ? `First seen at ${place.firstSeen}.` : null;
      wanted = { ...FRESH, rowSet };
      search.value = "";
    },
    show() {
      const first = app.state.firstPaint;
      if (!app.state.traced) {
        fill(about, settingsOf(app) || null);
        return showNothing("Nothing has been fetched yet. Press Preview to run the pipeline.");
      }
      // While checks still run, a request would have to share the kernel with them.
      const atTheTop = run !== app.state.run && !picked && !(table && grid.top) && JSON.stringify(wanted) === JSON.stringify(FRESH);
      if ((!painted || (app.state.unfinished && atTheTop)) && !target && first.step === app.step && first.data) present({ ...FRESH, step: app.step }, first.data);
      painted = true;
      load();
    },
    close: () => [grid.close(), explainer.close()],
  };
}
