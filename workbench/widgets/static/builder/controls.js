// The controls of a form. Each gives its element and a way to read its value.

import { fill, focusWithin, h } from "../core/dom.js";

const SHAPES = { choice: "One choice", flag: "Yes or no", text: "One value", list: "A list", pairs: "By name", row: "A range" };

/**
 * `offers()` gives what a picker lists now, and `changed()` is called once an edit is complete.
 * @returns {{ element: HTMLElement, read: () => any }}
 */
export function createControl(shape, value, context) {
  return { flag, choice, text, list, row, pairs, either }[shape.kind](shape, value, context);
}

/** JupyterLab takes the Enter key's default action away, and the change event with it. */
const onCommit = (commit) => ({ onchange: commit, onkeydown: (event) => event.key === "Enter" && !event.isComposing && commit() });

const iconButton = (text, label, onclick) => h("button.icon.quiet", { type: "button", title: label, "aria-label": label, onclick }, text);

function flag(_, value, { label, changed }) {
  const element = h("input", { type: "checkbox", "aria-label": label, checked: value === 1, onchange: changed });
  return { element, read: () => Number(element.checked) };
}

function choice({ options }, value, { label, changed }) {
  const element = h("select", { "aria-label": label, onchange: changed },
    value == null && h("option", { value: "" }, "Choose…"),
    options.map((option, position) => h("option", { value: position, selected: position === value }, option)));
  return { element, read: () => (element.value === "" ? null : Number(element.value)) };
}

/** Options go by position, since an attribute would not keep a line break in a name. */
function picker(label, offers, picked, prompt = "") {
  let listed = [];
  const element = h(prompt ? "select" : "select.picker", { "aria-label": label, title: label, onchange() {
    const chosen = listed[Number(element.value)];
    element.selectedIndex = 0;
    picked(chosen);
  }, onrefresh: refresh });
  function refresh() {
    const offered = offers();
    element.hidden = !offered.length;
    // Filling it again would close it under the user's hand.
    if (JSON.stringify(offered) === JSON.stringify(listed)) return;
    listed = offered;
    fill(element, h("option", { value: "", hidden: true }, prompt), listed.map((offer, position) => h("option", { value: position }, offer)));
  }
  refresh();
  return element;
}

function text({ secret }, value, { label, offers, changed }) {
  let exact = value;
  const input = h("input", { type: secret ? "password" : "text", "aria-label": label, autocomplete: "off", spellcheck: "false", value, ...onCommit(() => input.value !== committed && set(input.value)) });
  // An input drops line breaks, so its value may differ from `exact`.
  let committed = input.value;
  function set(text) {
    input.value = exact = text;
    committed = input.value;
    changed();
  }
  return { element: h(".combo", {}, input, picker(`Pick ${label}`, offers, set)), read: () => exact };
}

function list({ item }, value, context) {
  if (item.kind !== "text" && item.kind !== "choice") return rows([item], (value ?? []).map((each) => [each]), context, ([each]) => each);
  const { label, changed } = context;
  const values = [...(value ?? [])];
  const named = (each) => (item.kind === "choice" ? item.options[each] : each);
  const offers = () => (item.options ?? context.offers()).filter((offer) => !values.map(named).includes(offer));
  const chips = h(".tokens");
  const input = item.kind === "text" && h("input", { type: "text", "aria-label": `Add to ${label}`, placeholder: "Type one, then Enter", spellcheck: "false", ...onCommit(() => {
    if (!input.value) return;
    // Numbers never hold a comma here, and names may.
    const typed = /^[-\d\s,]+$/.test(input.value) && item.numeric ? input.value.split(/[\s,]+/) : [input.value];
    input.value = "";
    add(...typed.filter(Boolean));
  }) });
  const pick = picker(`Pick ${label}`, offers, (offer) => add(item.options ? item.options.indexOf(offer) : offer), input ? "" : "Add…");

  function add(...more) {
    values.push(...more.filter((each) => !values.includes(each)));
    draw();
    changed();
  }

  function draw() {
    fill(chips, values.map((each, position) => h("span.token", {}, h("span", {}, named(each)), iconButton("×", `Remove ${named(each)}`, () => {
      values.splice(position, 1);
      add();
      (input || pick).focus({ preventScroll: true });
    }))));
    pick.dispatchEvent(new Event("refresh"));
  }

  draw();
  return { element: h(".stack", {}, chips, h(".combo", {}, input, pick)), read: () => values };
}

function row({ items }, value, context) {
  const ends = items.length === 2 ? ["from", "to"] : items.map((_, position) => position + 1);
  const parts = items.map((item, position) => createControl(item, value?.[position], { ...context, label: `${context.label} ${ends[position]}`, offers: () => [] }));
  return { element: h(".pieces", {}, parts.map(({ element }, position) => [position > 0 && items.length === 2 && "to", element])), read: () => parts.map((part) => part.read()) };
}

const pairs = (shape, value, context) => rows([{ kind: "text" }, shape.value], value ?? [], context, (pair) => pair);

/** Entries of one control, or of a name and a control. */
function rows(shapes, value, context, unwrap) {
  const entries = [];
  const holder = h(".stack");
  const add = h("button", { type: "button", "aria-label": `Add to ${context.label}`, onclick: () => focusWithin(append([])) }, "Add");

  function append(values) {
    // An entry is sent once it has a name and a value, so that half of one is no error.
    const changed = () => parts.every((part) => [part.read()].flat().some((each) => each != null && each !== "")) && context.changed();
    const parts = shapes.map((shape, position) => {
      const role = shapes.length === 1 ? "entry" : ["name", "value"][position];
      return createControl(shape, values[position], { label: `${context.label} ${role}`, offers: position ? () => [] : context.offers, changed });
    });
    const element = h(".entry", {}, h(".stack", {}, parts.map((part) => part.element)), iconButton("×", "Remove this entry", () => {
      entries.splice(entries.indexOf(parts), 1);
      element.remove();
      add.focus({ preventScroll: true });
      context.changed();
    }));
    element.querySelectorAll("input[type=text]").forEach((input) => input.setAttribute("placeholder", input.ariaLabel.split(" ").at(-1)));
    entries.push(parts);
    holder.append(element);
    return element;
  }

  (context.required && !value.length ? [[]] : value).forEach(append);
  return { element: h(".stack", {}, holder, add), read: () => entries.map((parts) => unwrap(parts.map((part) => part.read()))) };
}

function either({ options }, value, context) {
  const [first, shown] = value ?? [0, null];
  const controls = options.map((option, position) => createControl(option, position === first ? shown : null, context));
  const holder = h("div", {}, controls[first].element);
  const shape = h("select.shape", { "aria-label": `${context.label}, given as`, onchange() {
    fill(holder, controls[shape.selectedIndex].element);
    holder.querySelectorAll("select").forEach((each) => each.dispatchEvent(new Event("refresh")));
    if (![controls[shape.selectedIndex].read()].flat().every((each) => each == null)) context.changed();
  } }, options.map((option, position) => h("option", { selected: position === first }, SHAPES[option.kind])));
  return { element: h(".stack", {}, shape, holder), read: () => [shape.selectedIndex, controls[shape.selectedIndex].read()] };
}
