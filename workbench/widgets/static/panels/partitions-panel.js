// The Partitions panel: steps by partitions, and the buttons that act on a range of them.

import { clamp, fill, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { age, count, mark, number, prose } from "../core/words.js";

const STATUSES = ["fresh", "stale", "failed", "missing"];
const PAGE = 40;
const MILLISECONDS_BETWEEN_LOOKS = 800;

export function createPanel(app) {
  let keys = [];
  let rows = PAGE;
  let dragFrom = null;
  let lastLook = 0;

  const field = (label, onchange) => h("input.key", { type: "text", "aria-label": label, spellcheck: "false", onchange, onkeydown: (event) => event.key === "Enter" && onchange() });
  const [showFirst, showLast] = [field("Show from", showRange), field("Show to", showRange)];
  const [first, last] = [field("Select from", drawSelection), field("Select to", drawSelection)];
  const search = h("input", { type: "search", placeholder: "Find asset", "aria-label": "Find asset", size: 11, oninput: () => load() });
  const pair = (label, from, to) => h(".stepper", {}, h("span.muted", {}, label), from, "→", to);
  const [showing, selecting] = [pair("Show", showFirst, showLast), pair("Select", first, last)];
  const selection = () => (keys.length ? { first: first.value.trim(), last: last.value.trim() || first.value.trim() } : { first: null, last: null });
  const button = (text, title, action) => h("button", { type: "button", title, onclick: () => (keys.length && !first.value.trim() ? failed(new Error("Select a range first: drag across the heatmap.")) : action()) }, text);
  const buttons = [
    button("Preview range", "Trace the selection. Nothing is written.", preview),
    ...app.state.selectionActions.map((label) => button(`${label}…`, "It says what it will replace first.", () => app.offer(label, selection()))),
  ];
  const band = h(".band", { hidden: true });
  const labels = h(".board-labels");
  const tracks = h(".board-tracks", { onpointerdown, onpointermove, onpointerup: () => (dragFrom = null) });
  const axis = h(".board-axis.muted", { "aria-hidden": true });
  const more = h("div");
  const legend = h(".legend", {}, STATUSES.map((status) => h("span", {}, h(`i.swatch.run.is-${status}`), status)));
  const scroll = h(".scroll.section", { tabindex: 0 }, h(".board", {}, h("div"), axis, labels, tracks), legend, more);
  const detail = h(".detail", { "aria-live": "polite" });
  const hint = () => fill(detail, h("span.muted", {}, keys.length ? "Drag to select a range. Click a cell for its last write, and why it is stale." : "Click a bar for its last write, and why it is stale."));
  const failed = (error) => fill(detail, mark("error"), h("span", { role: "alert" }, prose(error.message)));

  function showRange() {
    app.partitionRange = [showFirst.value.trim(), showLast.value.trim()];
    load();
  }

  async function preview() {
    const given = keys.length ? await app.ask("partitions.arguments", selection()).catch((error) => void failed(error)) : {};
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

  async function onpointerdown(event) {
    const track = event.target.closest(".wb-track");
    if (event.button || !track) return;
    if (keys.length) {
      tracks.setPointerCapture(event.pointerId);
      dragFrom = event.shiftKey && keys.includes(first.value) ? keys.indexOf(first.value) : indexAt(event);
      selectTo(indexAt(event));
    }
    const [step, key] = [track.dataset.step, "whole" in track.dataset ? null : keys[indexAt(event)]];
    const cell = await app.ask("partitions.cell", { step, key }).catch((error) => void failed(error));
    if (!cell) return;
    fill(detail, h("span", {}, h("b", {}, step), key && ` at ${key}`, `: ${cell.status}`, cell.rows !== null && `, ${count(cell.rows, "row")}`,
      cell.writtenAt && [", written ", age(cell.writtenAt)], cell.reason && `. ${cell.reason}`));
  }

  function onpointermove(event) {
    if (dragFrom !== null) selectTo(indexAt(event));
  }

  function drawSelection() {
    const [from, to] = [keys.indexOf(selection().first), keys.indexOf(selection().last)];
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
    return h(".track", { role: "img", "aria-label": `${step}: ${summary}`, title: `${step}: ${summary}${whole ? " (no partitions)" : ""}`, "data-step": step, "data-whole": whole }, runs.map(run), cells);
  }

  const load = oneAtATime(async (superseded) => {
    lastLook = Date.now();
    const reply = await app.ask("partitions.board", { shown: app.partitionRange, search: search.value, rows });
    if (!reply || superseded()) return;
    keys = reply.keys;
    // Held from now on, so that the heatmap does not shift under a backfill.
    if (keys.length) app.partitionRange = [keys[0], keys.at(-1)];
    showing.hidden = selecting.hidden = !keys.length;
    for (const [input, key] of [[showFirst, keys[0]], [showLast, keys.at(-1)]]) if (document.activeElement !== input) input.value = key ?? "";
    fill(axis, [...new Set([0, keys.length >> 1, keys.length - 1])].filter((at) => keys[at]).map((at) => h("span", {}, keys[at])));
    const label = ({ step }) => h("button.link", { type: "button", title: step, "aria-current": step === app.step, onclick: () => app.select(step) }, step);
    fill(labels, reply.rows.map(label));
    fill(tracks, reply.rows.map(track), band);
    fill(more, reply.total > rows && h("button.more", { type: "button", onclick: () => [(rows += 2 * PAGE), load()] }, `Show more of ${number(reply.total)}`),
      !reply.total && h(".note", {}, search.value ? "No asset matches." : "No asset has a destination, so nothing is stored."));
    drawSelection();
    if (!detail.querySelector("b")) hint();
  }, failed);

  return {
    element: h(".panel", {}, h(".toolbar", {}, search, showing), h(".toolbar.shaded", {}, selecting, h(".actions", {}, buttons)), scroll, h(".footer", {}, detail)),
    show() {
      hint();
      load();
    },
    progressed() {
      for (const each of buttons) each.disabled = app.progress?.purpose === "write";
      if (app.progress?.purpose === "write" && Date.now() - lastLook > MILLISECONDS_BETWEEN_LOOKS) load();
    },
  };
}
