// The Partitions panel: steps by partitions, and the buttons that act on a range of them.

import { clamp, fill, h, uniqueId } from "../../core/dom.js";
import { oneAtATime, unhurried } from "../../core/kernel.js";
import { count, errorLine, number } from "../../core/words.js";
import { describeCell } from "./partition-cell.js";

const STATUSES = ["fresh", "stale", "failed", "skipped", "missing"];
const PAGE = 40;

export function createPanel(app) {
  let keys = [];
  let rows = PAGE;
  /** Where a drag began: the position of its key, and its asset. */
  let [dragFrom, pressed] = [null, null];
  /** The cell that the footer is about, the window last previewed, and the step and run last shown. */
  let [picked, previewed, shownStep, shownRun] = [null, null, null, null];
  let scope = "all";

  const field = (label, handlers) => h("input.key", { type: "text", "aria-label": label, spellcheck: "false", ...handlers });
  const [showFirst, showLast] = ["Show from", "Show to"].map((label) => field(label, { onchange: showRange, onkeydown: (event) => event.key === "Enter" && showRange() }));
  const [first, last] = ["Select from", "Select to"].map((label) => field(label, { oninput: selected }));
  const search = h("input", { type: "search", placeholder: "Find asset", "aria-label": "Find asset", size: 11, oninput: () => load() });
  const pair = (label, from, to) => h(".stepper", {}, h("span.muted", {}, label), from, "→", to);
  const [showing, selecting] = [pair("Show", showFirst, showLast), pair("Select", first, last)];
  const range = () => (keys.length ? { first: first.value.trim(), last: last.value.trim() || first.value.trim() } : { first: null, last: null });
  const button = (text, title, action) => h("button", { type: "button", title, onclick: () => (keys.length && !first.value.trim() ? failed(new Error("Select a range first: drag across the heatmap.")) : action()) }, text);
  const [only, onward, radios] = [h("span"), h("span"), uniqueId()];
  const choice = (value, text) => h("label", {}, h("input", { type: "radio", name: radios, checked: value === scope, onchange: () => [(scope = value), app.actions.follow()] }), text);
  const scopes = h(".scopes", { role: "radiogroup", "aria-label": "Assets to write" }, choice("asset", only), choice("downstream", onward), choice("all", "All assets"));
  const buttons = [
    button("Preview range", "Trace the selection. Nothing is written.", preview),
    ...app.state.selectionActions.map((label) => button(`${label}…`, "It says what it will replace first.", () => app.actions.offer(label, selection, scopes))),
  ];
  const refresh = h("button", { type: "button", title: "Read what is stored again, as after a write by another process", onclick: () => load() }, "Refresh");
  const band = h(".band", { hidden: true });
  const labels = h(".board-labels");
  const tracks = h(".board-tracks", { onpointerdown, onpointermove, onpointerup });
  const axis = h(".board-axis.muted", { "aria-hidden": true });
  const more = h("div");
  const legend = h(".legend");
  const scroll = h(".scroll.section", { tabindex: 0 }, legend, h(".board", {}, h("div"), axis, labels, tracks), more);
  const detail = h(".detail", { "aria-live": "polite" });
  const hint = () => fill(detail, h("span.muted", {}, keys.length ? "Drag to select a range. Click a cell for its last write, or why there was none." : "Click a bar for its last write, or why there was none."));
  const failed = (error) => fill(detail, errorLine(error));

  /** The selected asset, where the selected step may be inside it, or one of its checks or parts. */
  function asset() {
    const name = app.around(app.step)[0] ?? app.step;
    const owners = app.state.steps.map((step) => step.name).filter((other) => name.startsWith(`${other}: `) || name.startsWith(`${other} [`));
    return owners.sort((one, other) => one.length - other.length)[0] ?? name;
  }

  function nameAsset() {
    [only.textContent, onward.textContent] = [`Only ${asset()}`, `${asset()} and downstream`];
    for (const label of labels.children) label.setAttribute("aria-current", String(label.textContent === asset()));
  }

  function selection() {
    nameAsset();
    return { ...range(), step: asset(), scope };
  }

  function showRange() {
    app.partitionRange = { shown: [showFirst.value.trim(), showLast.value.trim()], typed: true };
    load();
  }

  async function preview() {
    const given = keys.length ? await app.ask("partitions.arguments", range()).catch((error) => void failed(error)) : {};
    if (!given) return;
    app.run(given);
    app.open("data");
  }

  function indexAt(event) {
    const box = tracks.getBoundingClientRect();
    return clamp(Math.floor(((event.clientX - box.left) / box.width) * keys.length), 0, keys.length - 1);
  }

  function selectTo(index) {
    [first.value, last.value] = [keys[Math.min(dragFrom, index)], keys[Math.max(dragFrom, index)]];
    drawSelection();
  }

  function onpointerdown(event) {
    const track = event.target.closest(".wb-board-row");
    if (event.button || !track) return;
    tracks.setPointerCapture(event.pointerId);
    if (keys.length) {
      dragFrom = event.shiftKey && keys.includes(first.value) ? keys.indexOf(first.value) : indexAt(event);
      selectTo(indexAt(event));
    }
    pressed = track.dataset.step;
    picked = { step: pressed, key: "whole" in track.dataset ? null : keys[indexAt(event)] };
    loadCell();
  }

  function onpointermove(event) {
    if (dragFrom !== null) selectTo(indexAt(event));
  }

  // Only now, since a confirmation that changed its height would move the grid under the drag.
  function onpointerup() {
    dragFrom = null;
    if (pressed && pressed !== asset()) app.select(pressed);
    pressed = null;
    app.actions.follow();
  }

  function selected() {
    drawSelection();
    app.actions.follow();
  }

  function drawSelection() {
    const [from, to] = [keys.indexOf(range().first), keys.indexOf(range().last)];
    band.hidden = from < 0 || to < from;
    Object.assign(band.style, { left: `${(100 * from) / keys.length}%`, width: `${(100 * (to - from + 1)) / keys.length}%` });
  }

  function track({ step, whole, runs }) {
    const total = runs.reduce((sum, [, length]) => sum + length, 0);
    const amount = (status) => runs.filter(([other]) => other === status).reduce((sum, [, length]) => sum + length, 0);
    const summary = STATUSES.filter(amount).map((status) => (whole ? status : `${number(amount(status))} ${status}`)).join(", ");
    let start = 0;
    const run = ([status, length]) => h(`i.run.is-${status}`, { style: { left: `${(100 * ((start += length) - length)) / total}%`, width: `${(100 * length) / total}%` } });
    const cells = !whole && total <= 120 && h("i.cell-lines", { style: { backgroundSize: `${100 / total}% 100%` } });
    return h(".board-row", { role: "img", "aria-label": `${step}: ${summary}`, title: `${step}: ${summary}${whole ? " (no partitions)" : ""}`, "data-step": step, "data-whole": whole }, runs.map(run), cells);
  }

  async function openRun() {
    const reply = await app.ask("partitions.run", picked).catch((error) => void failed(error));
    if (reply) await app.showBeneath(reply.widget);
  }

  const loadCell = oneAtATime(async (superseded) => {
    const cell = picked && (await app.ask("partitions.cell", picked));
    if (superseded()) return;
    if (cell) fill(detail, describeCell(picked, cell, openRun));
    else if (!picked) hint();
  }, failed);

  /** A newly previewed window is selected, and brought into view. Whether it has to be. */
  function followPreview(ends) {
    if (!ends || String(ends) === previewed) return false;
    previewed = String(ends);
    if (range().first !== ends[0]) [first.value, last.value] = ends;
    selected();
    return app.partitionRange.typed && !keys.includes(ends[0]);
  }

  /** The footer turns to a failure that has just appeared, so that its line needs no search. */
  let failures = new Set();
  function pickNewFailure(shown) {
    const cells = shown.flatMap(({ step, whole, runs }) => {
      let end = 0;
      const starts = runs.map(([status, length]) => [status, (end += length) - length]);
      return starts.filter(([status]) => status === "failed").map(([, at]) => JSON.stringify({ step, key: whole ? null : keys[at] }));
    });
    const found = cells.find((cell) => !failures.has(cell));
    if (found) picked = JSON.parse(found);
    failures = new Set(cells);
  }

  const load = oneAtATime(async () => {
    const asked = app.partitionRange;
    const reply = await app.ask("partitions.board", { ...asked, search: search.value, rows });
    // A backfill asks for more looks than can be had, so one is drawn even if another is due.
    if (!reply || asked !== app.partitionRange) return;
    keys = reply.keys;
    if (keys.length) app.partitionRange = { shown: [keys[0], keys.at(-1)], typed: asked.typed };
    if (followPreview(reply.previewed)) {
      app.partitionRange = { shown: null, typed: false };
      return void load();
    }
    showing.hidden = selecting.hidden = !keys.length;
    for (const [input, key] of [[showFirst, keys[0]], [showLast, keys.at(-1)]]) if (document.activeElement !== input) input.value = key ?? "";
    fill(axis, [...new Set([0, keys.length >> 1, keys.length - 1])].filter((at) => keys[at]).map((at) => h("span", {}, keys[at])));
    fill(labels, reply.rows.map(({ step }) => h("button.link", { type: "button", title: step, "aria-current": step === asset(), onclick: () => app.select(step) }, step)));
    fill(tracks, reply.rows.map(track), band);
    const troubled = (status) => ["failed", "stale"].includes(status) && reply.assetsWith[status] && h("b", {}, `in ${count(reply.assetsWith[status], "asset")}`);
    fill(legend, STATUSES.map((status) => h("span", {}, h(`i.swatch.run.is-${status}`), status, troubled(status))));
    fill(more, reply.total > rows && h("button.more", { type: "button", onclick: () => [(rows += 2 * PAGE), load()] }, `Show more of ${number(reply.total)}`),
      !reply.total && h(".note", {}, "No asset matches."));
    drawSelection();
    if (dragFrom === null) pickNewFailure(reply.rows);
    loadCell();
  }, failed);

  function progressed() {
    for (const each of buttons) each.disabled = app.progress?.purpose === "write";
  }

  return {
    element: h(".panel", {}, h(".toolbar", {}, search, showing, h(".actions", {}, refresh)), h(".toolbar.shaded", {}, selecting, h(".actions", {}, buttons)), scroll, h(".footer", {}, detail)),
    show() {
      nameAsset();
      progressed();
      // Picking another asset changes nothing that is stored.
      if (app.step === shownStep || `${app.state.run} ${app.writes}` !== shownRun) load();
      [shownStep, shownRun] = [app.step, `${app.state.run} ${app.writes}`];
    },
    written: unhurried(load),
    progressed,
  };
}
