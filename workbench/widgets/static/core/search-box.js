// A text field that picks one of many names.

import { fill, h, stepThrough, uniqueId } from "./dom.js";
import { number } from "./words.js";

const SHOWN = 100;

/** `choices()` gives `[value, text]` pairs. `onPick` gets a value, or null once the field is emptied. */
export function createSearchBox({ label, placeholder, choices, onPick }) {
  const list = h(".search-list", { role: "listbox", id: uniqueId(), "aria-label": `${label} matches`, hidden: true, onmousedown: (event) => event.preventDefault() });
  const input = h("input", {
    type: "search", role: "combobox", placeholder, autocomplete: "off", spellcheck: "false",
    "aria-label": label, "aria-controls": list.id, "aria-autocomplete": "list", "aria-expanded": false,
    onkeydown, onblur: close,
    onclick: () => list.hidden && search(""),
    onfocus: () => input.select(),
    oninput() {
      if (!input.value) pick([null, ""]);
      search(input.value);
    },
  });
  let [found, active, picked] = [[], 0, ""];

  function search(typed) {
    const wanted = typed.trim().toLowerCase();
    const words = wanted.split(/\s+/);
    const rank = ([, text]) => (text === typed ? 0 : text.toLowerCase() === wanted ? 1 : text.toLowerCase().startsWith(wanted) ? 2 : 3);
    const all = choices().filter(([, text]) => words.every((word) => text.toLowerCase().includes(word))).sort((a, b) => rank(a) - rank(b));
    found = all.slice(0, SHOWN);
    const rest = all.length ? all.length > SHOWN && `${number(all.length - SHOWN)} more. Type to narrow.` : "Nothing matches.";
    fill(list, found.map((choice, at) => h("div", { role: "option", id: `${list.id}-${at}`, onclick: () => pick(choice) }, choice[1])), rest && h(".muted", {}, rest));
    list.hidden = false;
    input.setAttribute("aria-expanded", true);
    activate(0);
  }

  function activate(position) {
    active = position;
    found.forEach((_, at) => list.children[at].setAttribute("aria-selected", at === active));
    const item = /** @type {HTMLElement} */ (list.children[active]);
    input.setAttribute("aria-activedescendant", item.id);
    list.scrollTop = Math.max(item.offsetTop + item.offsetHeight - list.clientHeight, Math.min(list.scrollTop, item.offsetTop));
  }

  function close() {
    list.hidden = true;
    input.value = picked;
    input.setAttribute("aria-expanded", false);
    input.removeAttribute("aria-activedescendant");
  }

  function pick([value, text]) {
    picked = text;
    close();
    onPick(value);
  }

  function onkeydown(event) {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      if (list.hidden) search("");
      else activate(stepThrough(event.key, active, found.length, ["ArrowUp", "ArrowDown"]));
    } else if (event.key === "Enter" && !list.hidden && found.length) pick(found[active]);
    else if (event.key === "Escape") list.hidden ? pick([null, ""]) : close();
    else return;
    event.preventDefault();
  }

  return { element: h(".search", {}, input, list), input, clear() { picked = ""; close(); } };
}
