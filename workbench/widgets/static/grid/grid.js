// A grid that draws only the rows and columns on screen, and asks the kernel for them.

import { clamp, fill, h, uniqueId } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { number } from "../core/words.js";
import { cellContent, createMeasure, headerContent, typeLine, valueOrEmpty } from "./cells.js";

const ROW = 24;
const HEADER = 58;
// Browsers cap an element's height, so past this the scroll bar maps to rows in proportion.
const TALLEST = 8_000_000;
const ROWS_AHEAD = 40;
// Fetched in the direction of scrolling before they are needed: about ten screens.
const ROWS_READ_AHEAD = 240;
const COLUMNS_AHEAD = 5;
const PAGES_KEPT = 12;
// A page mostly comes within this time, and sooner if the browser is not drawing dots in its place.
const MILLISECONDS_BEFORE_DOTS = 40;

const lineOf = (page, at) => (page.lines?.[at] ? `line ${number(page.lines[at])}` : "");

/** `host` supplies `page`, `profiles`, `sortBy`, `orderOf`, `cursorMoved`, `copy` and `failed`. */
export function createGrid(host) {
  const cursorId = uniqueId();
  const canvas = h(".grid-canvas", { onmousedown, onmousemove, onmouseup: () => (dragging = false) });
  const spacer = h(".grid-spacer", {}, canvas);
  const element = h(".grid", { role: "grid", tabindex: 0, "aria-label": "Data", "aria-readonly": true, onscroll, onkeydown }, spacer);
  const resizing = new ResizeObserver(() => {
    if (!table) return;
    // The explanation opens under the grid, and must not hide the cell that it is about.
    if (cursor?.row >= top && cursor.row <= top + drawnRows && !dragging) top = Math.max(top, cursor.row - visibleRows() + 1);
    // Nor the last row, from someone who has scrolled to it.
    else if (top > 0 && top + drawnRows >= table.rows && !dragging) top = lastTop();
    settle();
  });
  resizing.observe(element);

  let table, measure, pages, profiles, widths, offsets, indexWidth, newColumns;
  let top = 0;
  let ownScrollTop = 0;
  let cursor = null;
  // The other corner of the selection, if it is more than the cursor's cell.
  let corner = null;
  let dragging = false;
  let drawnRows = 0;
  let marked = null;
  // A column to keep in view while widths are still growing; scrolling by hand lets go of it.
  let pinned = null;
  let ownScrollLeft = 0;
  let scrolledAside = false;
  let dotsTimer = null;
  // 1 or -1 while the user scrolls steadily down or up. A jump says nothing of where they go next.
  let heading = 0;

  const visibleRows = () => Math.max(1, Math.floor((element.clientHeight - HEADER) / ROW));
  const lastTop = () => Math.max(0, table.rows - visibleRows());
  const scrollRange = () => Math.min(TALLEST, lastTop() * ROW);

  function columnAt(x) {
    const next = offsets.findIndex((offset) => offset > x);
    return clamp((next < 0 ? offsets.length : next) - 1, 0, Math.max(0, widths.length - 1));
  }

  function visibleColumns() {
    const left = element.scrollLeft;
    return [columnAt(left), Math.min(widths.length, columnAt(left + element.clientWidth - indexWidth) + 1)];
  }

  const leftmost = () => table?.columns[offsets ? columnAt(ownScrollLeft) : 0]?.[0];
  const holdsRow = (page, row) => row >= page.row && row < page.row + page.labels.length;

  function cellAt(row, column) {
    const page = pages.find((p) => holdsRow(p, row) && column >= p.column && column < p.column + p.cells.length);
    return page?.cells[column - page.column][row - page.row];
  }

  function addPage(page) {
    pages = [page, ...pages].slice(0, PAGES_KEPT);
    indexWidth = Math.max(indexWidth, ...page.labels.map((label, at) => measure.cell(`${label} + ${lineOf(page, at)}`.trim())));
    page.cells.forEach((cells, offset) => widen(page.column + offset, Math.max(0, ...cells.map(measure.cell))));
  }

  function widen(column, width) {
    // Growth to the left of the view would push the visible columns aside.
    if (width > widths[column] && offsets?.[column + 1] <= ownScrollLeft) ownScrollLeft += width - widths[column];
    widths[column] = Math.max(widths[column], width);
  }

  /** Brings sizes and scroll bars into line with `top` and the widths, then draws. */
  function settle() {
    if (!element.clientHeight) return;
    offsets = [0];
    for (const width of widths) offsets.push(offsets.at(-1) + width);
    spacer.style.width = `${indexWidth + offsets.at(-1)}px`;
    spacer.style.height = `${element.clientHeight + scrollRange()}px`;
    Object.assign(canvas.style, { width: `${element.clientWidth}px`, height: `${element.clientHeight}px` });
    top = clamp(top, 0, lastTop());
    if (rowAtScroll() !== top) element.scrollTop = (top / Math.max(1, lastTop())) * scrollRange();
    if (indexWidth + offsets.at(-1) <= element.clientWidth) ownScrollLeft = 0;
    if (pinned) {
      const rightmost = offsets[pinned[1] + 1] - (element.clientWidth - indexWidth);
      // Up to a column's edge, so that no number is left half hidden behind the index.
      const edge = offsets.find((offset) => offset >= rightmost) ?? 0;
      ownScrollLeft = Math.min(offsets[pinned[0]], Math.max(ownScrollLeft, edge));
      spacer.style.width = `${Math.max(indexWidth + offsets.at(-1), ownScrollLeft + element.clientWidth)}px`;
    }
    element.scrollLeft = ownScrollLeft;
    [ownScrollTop, ownScrollLeft] = [element.scrollTop, element.scrollLeft];
    draw();
  }

  const rowAtScroll = () => Math.round((element.scrollTop / Math.max(1, scrollRange())) * lastTop());

  function onscroll() {
    if (!table || !element.clientHeight) return;
    if (element.scrollTop === ownScrollTop && element.scrollLeft === ownScrollLeft) return;
    const from = top;
    if (element.scrollTop !== ownScrollTop) top = clamp(rowAtScroll(), 0, lastTop());
    heading = Math.abs(top - from) <= ROWS_AHEAD ? Math.sign(top - from) : 0;
    if (element.scrollLeft !== ownScrollLeft) [pinned, scrolledAside] = [null, true];
    [ownScrollTop, ownScrollLeft] = [element.scrollTop, element.scrollLeft];
    if (isAtHand()) return draw();
    fetchMissing();
    dotsTimer ??= setTimeout(draw, MILLISECONDS_BEFORE_DOTS);
  }

  const lastVisibleRow = () => Math.min(table.rows - 1, top + visibleRows());

  /** Whether one page holds all that is on screen, or would be `ahead` rows further on. */
  function isAtHand(ahead = 0) {
    const [first, stop] = visibleColumns();
    const ends = [top, lastVisibleRow()].map((row) => clamp(row + ahead, 0, table.rows - 1));
    const holds = (page) => ends.every((row) => holdsRow(page, row)) && page.column <= first && page.column + page.cells.length >= stop;
    return !table.rows || pages.some(holds);
  }

  function draw() {
    clearTimeout(dotsTimer);
    dotsTimer = null;
    const [first, stop] = visibleColumns();
    const columns = Array.from({ length: stop - first }, (_, offset) => first + offset);
    const rows = Array.from({ length: clamp(table.rows - top, 0, visibleRows() + 1) }, (_, offset) => top + offset);
    drawnRows = visibleRows();
    fill(canvas, headerRow(columns), rows.map((row) => bodyRow(row, columns)));
    if (canvas.querySelector(`#${cursorId}`)) element.setAttribute("aria-activedescendant", cursorId);
    else element.removeAttribute("aria-activedescendant");
    fetchMissing();
  }

  function place(column, row) {
    const [left, width] = column < 0 ? [0, indexWidth] : [indexWidth + offsets[column] - ownScrollLeft, widths[column]];
    const current = cursor?.row === row && cursor.column === column;
    const { rows, columns } = (corner && selection()) ?? {};
    const selected = rows && row >= rows[0] && row < rows[1] && column >= columns[0] && column < columns[1];
    return { style: { left: `${left}px`, width: `${width}px` }, "aria-selected": selected || null, "aria-colindex": column + 2, id: current && cursorId, "data-cursor": current };
  }

  /** Half-open ranges. A cursor on the index selects its whole row. */
  function selection() {
    if (!cursor || cursor.row < 0) return null;
    const other = corner ?? cursor;
    const range = (a, b) => [Math.max(0, Math.min(a, b)), Math.max(a, b) + 1];
    const wholeRows = cursor.column < 0 && other.column < 0;
    return { rows: range(cursor.row, other.row), columns: wholeRows ? [0, widths.length] : range(cursor.column, other.column) };
  }

  function kindOf(column) {
    return `${table.columns[column][2] ? "numeric" : ""}.${newColumns.has(column) ? "new" : ""}.${table.columns[column][1].includes("⚠") ? "ahead" : ""}`;
  }

  function headerRow(columns) {
    const cell = (selector, column, name, type) => {
      const [order, profile] = [host.orderOf(column), profiles.get(column)];
      const title = [name, profile?.about, "Click to sort"].filter(Boolean).join("\n");
      return h(selector, { role: "columnheader", "aria-sort": order, title, ...place(column, -1) }, headerContent(name, type, order, profile));
    };
    return h(".grid-header", { role: "row", "aria-rowindex": 1 },
      cell(".cell.index", -1, table.index.name, table.index.type),
      columns.map((column) => {
        const [name, type] = table.columns[column];
        return cell(`.cell.${kindOf(column)}`, column, name, typeLine(type, newColumns.has(column), profiles.get(column)));
      }));
  }

  function bodyRow(row, columns) {
    const page = pages.find((p) => holdsRow(p, row));
    const isNew = page?.newRows.includes(row - page.row);
    const isMarked = marked && row >= marked[0] && row < marked[1];
    return h(`.grid-row.${isNew ? "new" : ""}.${isMarked ? "marked" : ""}`, { role: "row", "aria-rowindex": row + 2 },
      h(".cell.index", { role: "rowheader", title: isNew && "A new row", ...place(-1, row) }, page ? [valueOrEmpty(page.labels[row - page.row]), page.lines && h("span.file-line", {}, lineOf(page, row - page.row))] : "…"),
      columns.map((column) => {
        const cell = cellAt(row, column);
        const state = Array.isArray(cell) ? `is-${cell[2]}` : "";
        return h(`.cell.${kindOf(column)}.${state}`, { role: "gridcell", "data-column": table.columns[column][0], ...place(column, row) }, cellContent(cell));
      }));
  }

  const fetchMissing = oneAtATime(async (superseded) => {
    const asked = table;
    const [first, stop] = visibleColumns();
    if (!isAtHand() || !isAtHand(heading * ROWS_AHEAD)) {
      const [above, below] = [-1, 1].map((way) => (way === heading ? ROWS_READ_AHEAD : ROWS_AHEAD));
      const page = await host.page([Math.max(0, top - above), lastVisibleRow() + below], [Math.max(0, first - COLUMNS_AHEAD), stop + COLUMNS_AHEAD]);
      if (!page || asked !== table) return;
      addPage(page);
      return settle();
    }
    const wanted = Array.from({ length: stop - first }, (_, offset) => first + offset).filter((column) => !profiles.has(column));
    if (!wanted.length || superseded()) return;
    const found = await host.profiles(wanted);
    if (!found || asked !== table) return;
    for (const column of wanted) {
      const [name, type] = table.columns[column];
      profiles.set(column, found[column]);
      widen(column, measure.header(name, typeLine(type, newColumns.has(column), found[column])));
    }
    settle();
  }, host.failed);

  function moveTo(row, column, { centre = false, extend = false, drag = false, remark = null } = {}) {
    corner = extend && cursor?.row >= 0 ? (corner ?? cursor) : null;
    // Row -1 is the header and column -1 the index, so that the keyboard can reach sorting.
    cursor = { row: clamp(row, -1, table.rows - 1), column: clamp(column, -1, widths.length - 1) };
    const hidden = cursor.row < top || cursor.row >= top + visibleRows();
    if (centre && hidden) top = cursor.row - Math.floor(visibleRows() / 3);
    // Scrolling under a pressed mouse would put another cell there, and select that too.
    else if (cursor.row >= 0 && !drag) top = clamp(top, cursor.row - visibleRows() + 1, cursor.row);
    if (cursor.column >= 0 && !drag) pinned = [cursor.column, cursor.column];
    settle();
    host.cursorMoved(true, remark);
  }

  const placeOf = (cell) => [Number(cell.parentElement.ariaRowIndex) - 2, Number(cell.ariaColIndex) - 2];

  function onmousemove(event) {
    dragging &&= event.buttons === 1;
    const cell = dragging && event.target.closest(".wb-grid-row .wb-cell");
    if (cell && !cell.hasAttribute("data-cursor")) moveTo(...placeOf(cell), { extend: true, drag: true });
  }

  function onmousedown(event) {
    const cell = event.target.closest(".wb-cell");
    if (!cell || event.button !== 0) return;
    // The cell is about to be redrawn, and the browser would then focus the notebook instead.
    event.preventDefault();
    event.stopPropagation();
    element.focus({ preventScroll: true });
    const [row, column] = placeOf(cell);
    dragging = row >= 0;
    if (row < 0) host.sortBy(column);
    else moveTo(row, column, { extend: event.shiftKey, drag: true });
  }

  function onkeydown(event) {
    if (!table) return;
    const { row, column } = cursor ?? { row: top, column: visibleColumns()[0] };
    const far = event.ctrlKey || event.metaKey;
    const stride = far ? Infinity : Number(cursor !== null);
    const target = {
      ArrowUp: [far ? 0 : row - stride, column],
      ArrowDown: [row + stride, column],
      ArrowLeft: [row, far ? 0 : column - stride],
      ArrowRight: [row, column + stride],
      PageUp: [Math.max(0, row - visibleRows()), column],
      PageDown: [row + visibleRows(), column],
      Home: [far ? 0 : row, 0],
      End: far ? [Infinity, column] : [row, Infinity],
    }[event.key];
    if (target) moveTo(...target, { extend: event.shiftKey });
    else if (far && event.key === "c") host.copy();
    else if (far && event.key === "a") selectAll();
    else if (row < 0 && (event.key === "Enter" || event.key === " ")) host.sortBy(column);
    else return;
    event.preventDefault();
  }

  function selectAll() {
    if (!table.rows) return;
    [cursor, corner] = [{ row: 0, column: 0 }, { row: table.rows - 1, column: widths.length - 1 }];
    draw();
    host.cursorMoved(false);
  }

  /** Shows another table. The same columns stay in view, unless what the step did is elsewhere. */
  function open(next, { sameStep, sameRun, carried }) {
    const leftName = leftmost();
    const cursorName = table?.columns[cursor?.column]?.[0];
    const knownWidths = new Map(sameStep && table ? table.columns.map(([name], column) => [name, widths[column]]) : []);
    const named = (name) => next.columns.findIndex(([other]) => other === name);
    table = next;
    measure = createMeasure(element);
    clearTimeout(dotsTimer);
    [pages, profiles, offsets, marked, corner, dotsTimer, heading] = [[], new Map(), null, null, null, null, 0];
    newColumns = new Set(table.newColumns);
    indexWidth = measure.header(table.index.name, table.index.type);
    widths = table.columns.map(([name, type], column) => knownWidths.get(name) ?? measure.header(name, typeLine(type, newColumns.has(column))));
    addPage(table.page);
    element.setAttribute("aria-rowcount", table.rows + 1);
    element.setAttribute("aria-colcount", widths.length + 1);
    top = table.top;
    ownScrollLeft = widths.slice(0, Math.max(0, named(leftName))).reduce((sum, width) => sum + width, 0);
    const notable = table.changedColumns.length || sameStep ? table.changedColumns : table.newColumns;
    pinned = (!sameStep || !(sameRun || scrolledAside)) && notable.length ? [notable[0], notable.at(-1)] : null;
    if (cursor?.row === -1) cursor = { row: -1, column: named(cursorName) };
    else cursor = carried && table.found && named(carried.name) >= 0 ? { row: top, column: named(carried.name) } : null;
    if (cursor?.row >= 0) top -= Math.min(carried.offset, visibleRows() - 1);
    if (cursor?.column >= 0 && sameStep) pinned = [cursor.column, cursor.column];
    if (table.target) {
      const { row, column, rows, remark } = table.target;
      if (row !== null) [top, marked] = [row - 2, [row, row + rows]];
      moveTo(row ?? 0, column ?? 0, { remark });
    } else {
      settle();
      host.cursorMoved(false);
    }
  }

  return {
    element,
    open,
    moveTo,
    selection,
    leftmost,
    /** Brings columns into view, unless the user has gone elsewhere. */
    suggest(columns) {
      if (!columns.length || cursor || scrolledAside) return;
      pinned = [columns[0], columns.at(-1)];
      settle();
    },
    /** As it is written, if its page is at hand. */
    labelAt: (row) => pages.map((page) => page.labels[row - page.row]).find((label) => label !== undefined),
    get cursor() { return cursor; },
    get top() { return top; },
    get cursorOnScreen() { return cursor !== null && cursor.row >= top && cursor.row <= top + visibleRows(); },
    close: () => resizing.disconnect(),
  };
}
