// What a step's error leaves to the user: the answers to click, beside the file's first lines.

import { fill, h } from "../core/dom.js";
import { prose } from "../core/words.js";

/** Each line is its number and its text. One without a number is a heading. */
export const numberedLines = (lines, label) =>
  h(".file-lines", { role: "group", tabindex: 0, "aria-label": label }, lines.map(([number, text]) => h("div", {}, h("span.muted", {}, number), number ? text : h("b", {}, text))));

export function createQuestion(app, failed) {
  const element = h(".question", { role: "group", "aria-label": "Choices", hidden: true });
  let shown = "";

  async function show() {
    const { on, trouble, choices } = app.editing;
    const place = on && trouble?.item && app.placeOf(trouble.item);
    const asked = (shown = JSON.stringify(place ? [trouble, choices, place.row.revision] : null));
    const lines = place ? await app.kernel.ask("edit.first_lines", { item: trouble.item }).catch(() => []) : [];
    if (asked !== shown) return;
    element.hidden = !place || !(choices.length || lines.length);
    if (element.hidden || element.dataset.asked === asked) return;
    element.dataset.asked = asked;
    const choose = (label) => [app.focusRail(), app.kernel.ask("edit.choose", { label }).catch(failed)];
    fill(element,
      h("div", {}, h("div", {}, prose([trouble.message, ...Object.values(trouble.problems)].join(" ").trim())),
        h(".choices", {}, choices.map((label) => h("button", { type: "button", onclick: () => choose(label) }, label)))),
      lines.length > 0 && numberedLines(lines, "The file's first lines"));
  }

  return { element, show };
}
