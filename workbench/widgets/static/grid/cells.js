// How the grid's header cells and body cells look, and how wide they need to be.

import { h } from "../core/dom.js";
import { number } from "../core/words.js";

const PADDING = 22;
const WIDEST = 380;
const LONGEST_NAME = 28;
const ruler = document.createElement("canvas").getContext("2d");
// Most steps have the columns of the one before.
const known = new Map();
const WIDTHS_KEPT = 5000;

/** A long name would push its own numbers off the screen. Names differ at either end, so the middle goes. */
function shortName(name) {
  const letters = [...name];
  return letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME / 2).join("")}…${letters.slice(1 - LONGEST_NAME / 2).join("")}` : name;
}

export function createMeasure(element) {
  const family = getComputedStyle(element).fontFamily || "system-ui, sans-serif";
  if (known.size > WIDTHS_KEPT) known.clear();
  const width = (text, font) => {
    // Digits are set at one width, that of the widest, so most cells measure like some other.
    const shape = text.replace(/\d/g, "0");
    const key = `${font} ${family} ${shape}`;
    if (!known.has(key)) {
      ruler.font = `${font} ${family}`;
      known.set(key, Math.ceil(ruler.measureText(shape).width));
    }
    return known.get(key);
  };
  const fit = (pixels) => Math.min(WIDEST, pixels + PADDING);
  return {
    header: (name, type) => fit(Math.max(66, width(shortName(name), "bold 12px") + 14, width(type, "11px"))),
    cell: (cell) => fit(Array.isArray(cell)
      ? width(cell[0] ?? "empty", "600 13px") + width(cell[1] ?? "empty", "12px") + 6
      : width(cell ?? "empty", "13px")),
  };
}

export function typeLine(type, isNew, profile = null) {
  return [type, isNew && "new", profile?.empty > 0 && `${number(profile.empty)} empty`].filter(Boolean).join(" · ");
}

export function headerContent(name, type, order, profile) {
  const arrow = { ascending: " ▲", descending: " ▼" }[order];
  return [h(".column-name", {}, shortName(name), arrow && h("span.arrow", {}, arrow)), h(".column-type", {}, type), histogram(profile)];
}

function histogram(profile) {
  if (!profile?.bars.length) return null;
  const tallest = Math.max(...profile.bars);
  // A lone outlier still gets a visible bar.
  const bar = (size) => h("i", { style: { height: size ? `${Math.max(1, (18 * size) / tallest)}px` : "0" } });
  return h(".histogram", { role: "img", "aria-label": profile.about }, profile.bars.map(bar));
}

export const valueOrEmpty = (text) => text ?? h("span.empty", {}, "empty");

/** `cell` is text, null when empty, `[new, old, state]` when changed, or undefined until loaded. */
export function cellContent(cell) {
  if (cell === undefined) return h("span.empty", {}, "…");
  return Array.isArray(cell) ? h(".pair", {}, h("del", {}, cell[1] ?? "empty"), h("ins", {}, valueOrEmpty(cell[0]))) : valueOrEmpty(cell);
}
