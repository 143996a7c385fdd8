// The pane beside the rail: the selected item's form, or the choice of a new item.

import { createControl } from "./controls.js";
import { fill, focusWithin, h } from "./dom.js";
import { oneAtATime } from "./kernel.js";
import { count, prose } from "./words.js";

const helpText = (text) => text.split("`").map((part, position) => (position % 2 ? h("code", {}, part) : part));

export function createForm(app) {
  const [head, body] = [h(".form-head"), h(".form-body")];
  const general = h(".form-error", { role: "alert" });
  const element = h("section.form", { "aria-label": "Step settings", hidden: true }, head, body);
  /** What the form is for: `{ item, revision }`, or `{ stage, position, kind }` until it is added. */
  let subject = null;
  let fields = new Map();
  let columns = [];
  /** The kernel's answer to what was last typed, if it was no. */
  let refusal = null;
  let sending = false;
  let unfolded = false;
  const more = h("button.link.rare", { type: "button", onclick() {
    const first = [...fields.values()].find(({ holder }) => holder.hidden);
    unfolded = true;
    fold([]);
    focusWithin(first.holder);
  } });

  const ask = (request, params) => app.kernel.ask(`edit.${request}`, params);
  const failed = (error) => fill(general, prose(error.message));
  const button = (selector, text, label, onclick, disabled = false) => h(selector, { type: "button", title: label, "aria-label": label, onclick, disabled }, text);

  /** Opens the choice of what to add to a stage. */
  async function add(group) {
    const items = group.rows.filter((row) => row.item);
    const mine = (subject = { stage: group.stage, position: items.length, noun: group.noun, kind: null });
    app.selectItem("");
    const kinds = await ask("kinds", { stage: group.stage });
    if (subject !== mine) return;
    const place = h("select", { "aria-label": "Position", onchange: () => (mine.position = place.selectedIndex) },
      h("option", {}, "First"), items.map((row, position) => h("option", { selected: position === items.length - 1 }, `After ${row.title}`)));
    const choose = (kind) => openNew(Object.assign(mine, kind)).catch(failed);
    reset();
    showNewHead(`Add: ${group.noun}`);
    fill(body, general, items.length > 0 && place, kinds.map((kind) =>
      h("button.kind", { type: "button", "aria-label": kind.title, onclick: () => choose(kind) }, h("b", {}, kind.title), h("span.muted", {}, helpText(kind.help)))));
    element.hidden = false;
    if (kinds.length === 1) return choose(kinds[0]);
    focusWithin(body, "button");
  }

  function showNewHead(title) {
    fill(head, h("b", {}, title), button("button", "Cancel", "Add nothing", () => [(subject = null), show(), app.focusRail()]));
  }

  async function openNew(mine) {
    const form = await ask("new_form", { stage: mine.stage, kind: mine.kind });
    if (subject !== mine) return;
    showNewHead(`New: ${mine.title}`);
    draw(form);
    focusWithin(body);
    loadColumns();
    send();
  }

  function reset() {
    [fields, refusal, unfolded, body.scrollTop] = [new Map(), null, false, 0];
    fill(general);
  }

  function draw({ help, fields: described, fixed, rare }) {
    reset();
    fill(body, help && h(".form-help", {}, helpText(help)), general,
      fixed && h(".form-help", {}, h("code", {}, fixed), " has no form, since its class is not declared with ", h("code", {}, "@wb.component"), ". It is kept as it is."),
      described.map(drawField), more);
    fold(rare);
  }

  function fold(rare) {
    for (const [name, field] of fields) field.holder.hidden = !unfolded && !field.edited && rare.includes(name);
    const folded = [...fields.values()].filter(({ holder }) => holder.hidden).length;
    more.hidden = !folded;
    more.textContent = count(folded, "more setting");
  }

  function drawField({ name, label, help, required, control: shape, value, offers, offersColumns }) {
    const error = h(".form-error", { role: "alert" });
    const control = createControl(shape, value, { label, offers: () => (offersColumns ? columns : offers), changed: () => [(field.edited = true), send()] });
    const title = h("span.field-name", { title: name }, label, required && h("span.muted", {}, " (needed)"));
    const holder = h(".form-field", { "data-field": name },
      shape.kind === "flag" ? h("label", {}, control.element, title) : [title, control.element], error, help && h(".form-help", {}, helpText(help)));
    const field = { control, error, holder, edited: false };
    fields.set(name, field);
    return holder;
  }

  // Only what the user touched is sent, so that the rest stays exactly as it is.
  const send = oneAtATime(async () => {
    const mine = subject;
    if (!mine || !(mine.item || mine.kind)) return;
    const typed = Object.fromEntries([...fields].filter(([, field]) => field.edited).map(([name, field]) => [name, field.control.read()]));
    sending = true;
    const request = mine.item ? ask("apply", { item: mine.item, typed }) : ask("add", { stage: mine.stage, kind: mine.kind, position: mine.position, typed });
    const reply = await request.finally(() => (sending = false));
    if (subject === mine) {
      refusal = reply.item ? null : reply;
      if (reply.item) Object.assign(mine, reply);
      if (reply.item) fold(reply.rare);
    }
    show();
  }, failed);

  const loadColumns = oneAtATime(async () => {
    const mine = subject;
    const place = mine?.item ? app.placeOf(mine.item) : mine;
    if (!place) return;
    const found = await ask("columns", { stage: place.stage, position: place.position, is_new: !mine.item });
    if (subject !== mine) return;
    columns = found;
    body.querySelectorAll("select").forEach((each) => each.dispatchEvent(new Event("refresh")));
  }, failed);

  function showErrors() {
    const trouble = app.editing.trouble;
    const { message, problems } = refusal ?? (trouble?.item && trouble.item === subject.item ? trouble : { message: "", problems: {} });
    fill(general, message && prose(message));
    for (const [name, { error, holder }] of fields) {
      fill(error, problems[name] && prose(problems[name]));
      holder.toggleAttribute("data-invalid", name in problems);
      holder.hidden &&= !(name in problems);
    }
  }

  function showHead({ row, group, position, last }) {
    const act = (request, params = {}) => () => ask(request, { item: row.item, ...params }).catch(failed);
    const move = (by) => act("move", { stage: group.stage, position: position + by });
    const focused = [...head.querySelectorAll("button, input")].indexOf(document.activeElement);
    fill(head, h("b", {}, row.title), group.noun && [
      h("label", { title: "Switch it off to see the pipeline without it" }, h("input", { type: "checkbox", checked: row.enabled, onchange: act("switch", { enabled: !row.enabled }) }), "On"),
      button("button.icon", "↑", "Move up", move(-1), position === 0),
      button("button.icon", "↓", "Move down", move(1), last),
      button("button.icon", "×", "Remove", () => [app.focusRail(), act("remove")()]),
    ]);
    if (focused < 0) return;
    focusWithin(head, "button, input", focused);
    if (!head.contains(document.activeElement)) app.focusRail();
  }

  async function show() {
    if (sending) return;
    const place = app.editing.on && app.placeOf(app.item);
    if (!place) {
      if (subject?.item || !app.editing.groups) subject = null;
      element.hidden = !subject;
      if (subject) showErrors();
      return;
    }
    element.hidden = false;
    showHead(place);
    if (subject?.item !== app.item || subject.revision !== place.row.revision) {
      const mine = (subject = { item: app.item, revision: place.row.revision });
      reset();
      fill(body, general);
      const form = await ask("form", { item: mine.item }).catch(() => null);
      if (subject !== mine) return;
      if (form) draw(form);
      loadColumns();
    } else if (!app.progress) loadColumns();
    element.dataset.item = subject.item;
    showErrors();
  }

  return { element, show, add, dismiss: () => [(subject = null), show()] };
}
