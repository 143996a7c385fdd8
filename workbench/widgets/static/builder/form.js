// The pane beside the rail: the selected item's form, or the choice of a new item.

import { fill, focusWithin, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { afterPress } from "../core/presses.js";
import { count, prose } from "../core/words.js";
import { createControl } from "./controls.js";

const helpText = (text) => text.split("`").map((part, position) => (position % 2 ? h("code", {}, part) : part));

export function createForm(app) {
  const [head, body] = [h(".form-head"), h(".form-body")];
  const general = h(".form-error", { role: "alert" });
  // A field's own error may be scrolled out of sight.
  const refused = h("button.form-error.refused", { type: "button", role: "status", onclick: () => showFirstError(true) });
  const element = h("section.form", { "aria-label": "Step settings", hidden: true }, head, refused, body);
  /** What the form is for: `{ item, revision }`, or `{ stage, position, kind }` until it is added. */
  let subject = null;
  let fields = new Map();
  let columns = [];
  /** The kernel's answer to what was last typed, if it was no. */
  let refusal = null;
  /** How many edits have been sent, and how many of them answered. */
  let [sent, answered] = [0, 0];
  let unfolded = false;
  /** The choice of a source has been opened unasked, for a pipeline that has none. */
  let prompted = false;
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

  function showNewHead(title, confirm = null) {
    fill(head, h("b", {}, title), confirm, button("button", "Cancel", "Add nothing", () => [(subject = null), show(), app.focusRail()]));
  }

  async function openNew(mine) {
    const form = await ask("new_form", { stage: mine.stage, kind: mine.kind });
    if (subject !== mine) return;
    Object.assign(mine, { id: form.id, fetches: form.fetches });
    const confirm = () => [(mine.confirmed = true), send({ confirming: true })];
    showNewHead(`New: ${mine.title}`, button("button.primary", form.fetches ? "Fetch" : "Add", form.fetches ? "Add it, and fetch its data" : "Add it", confirm));
    draw(form);
    focusWithin(body);
    loadColumns();
    if (!form.fetches) send();
  }

  function reset() {
    [fields, refusal, unfolded, body.scrollTop] = [new Map(), null, false, 0];
    fill(general);
    fill(refused);
  }

  function draw({ help, fields: described, fixed, rare }) {
    reset();
    fill(body, help && h(".form-help", {}, helpText(help)), general,
      fixed && h(".form-help", {}, h("code", {}, fixed), " has no form, since its class is not declared with ", h("code", {}, "@wb.component"), ". It is kept as it is."),
      described.map(drawField), more);
    fold(rare);
  }

  /** The same item with other values, as after Undo. What is being typed stays, and so does the focus. */
  function update({ fields: described, rare }) {
    refusal = null;
    for (const each of described) {
      const field = fields.get(each.name);
      const shown = field.edited ? field.control.read() : field.value;
      Object.assign(field, { edited: false, value: each.value });
      if (JSON.stringify(shown ?? "") === JSON.stringify(each.value ?? "")) continue;
      const focused = field.holder.contains(document.activeElement);
      const holder = drawField(each);
      field.holder.replaceWith(holder);
      if (focused) focusWithin(holder, "input, select, button");
    }
    fold(rare);
  }

  function fold(rare) {
    for (const [name, field] of fields) field.holder.hidden = !unfolded && !field.edited && rare.includes(name) && !field.holder.contains(document.activeElement);
    const folded = [...fields.values()].filter(({ holder }) => holder.hidden).length;
    more.hidden = !folded;
    more.textContent = count(folded, "more setting");
  }

  function drawField({ name, label, help, required, control: shape, value, offers, offersColumns }) {
    const error = h(".form-error", { role: "alert" });
    const control = createControl(shape, value, { label, required, offers: () => (offersColumns ? columns : offers), changed() {
      if (fields.get(name) !== field) return;
      field.edited = true;
      afterPress(send);
    } });
    const title = h("span.field-name", { title: name }, label, required && h("span.muted", {}, " (needed)"));
    const holder = h(".form-field", { "data-field": name },
      shape.kind === "flag" ? h("label", {}, control.element, title) : [title, control.element], error, help && h(".form-help", {}, helpText(help)));
    const field = { control, error, holder, label, required, value, edited: false };
    fields.set(name, field);
    return holder;
  }

  // At once, so that the kernel has it before whatever the user does next.
  async function send({ confirming = false } = {}) {
    const mine = subject;
    if (!mine || !(mine.item || mine.kind)) return;
    // Only what the user touched is sent, so that the rest stays exactly as it is.
    const typed = Object.fromEntries([...fields].filter(([, field]) => field.edited).map(([name, field]) => [name, field.control.read()]));
    const { item, stage, kind, position, id } = mine;
    const waits = mine.fetches && !confirming;
    sent++;
    const request = item ? ask("apply", { item, typed }) : waits ? ask("try", { stage, kind, typed }) : ask("add", { stage, kind, position, typed, id, arguments: mine.fetches ? app.typedArguments() : null });
    const reply = await request.catch((error) => ({ message: error.message, problems: {} }));
    answered++;
    if (subject === mine) {
      refusal = reply.problems ? reply : null;
      if (reply.item) Object.assign(mine, { item: reply.item, revision: reply.revision });
      if (reply.item) fold(reply.rare);
    }
    show();
  }

  const loadColumns = oneAtATime(async () => {
    const mine = subject;
    const place = mine?.item ? app.placeOf(mine.item) : mine;
    if (!place) return;
    const found = await ask("columns", { stage: place.stage, position: place.position, is_new: !mine.item });
    if (subject !== mine) return;
    columns = found;
    body.querySelectorAll("select").forEach((each) => each.dispatchEvent(new Event("refresh")));
  }, failed);

  /** A form that is still being filled in is not told off for what it lacks so far. */
  function worthSaying({ message, problems }) {
    if (subject.item || subject.confirmed) return { message, problems };
    const begun = [...fields.values()].some((field) => field.edited);
    const said = Object.entries(problems).filter(([name]) => fields.get(name)?.edited || (begun && !fields.get(name)?.required));
    return { message: begun ? message : "", problems: Object.fromEntries(said) };
  }

  function showErrors() {
    const trouble = app.editing.trouble;
    const { message, problems } = worthSaying(refusal ?? (trouble?.item && trouble.item === subject.item ? trouble : { message: "", problems: {} }));
    fill(general, message && prose(message));
    for (const [name, { error, holder }] of fields) {
      // A question is put above the forms, with its choices.
      fill(error, (refusal || !app.editing.choices?.length) && problems[name] && prose(problems[name]));
      holder.toggleAttribute("data-invalid", name in problems);
      holder.hidden &&= !(name in problems);
    }
    const labels = labelsOf(problems);
    fill(refused, labels && `${refusal && subject.item ? "Not applied" : "To mend"}: ${labels}`);
    const said = JSON.stringify([message, problems]);
    if (said !== subject.said) showFirstError(false);
    subject.said = said;
  }

  const labelsOf = (problems) => Object.keys(problems).map((name) => fields.get(name)?.label ?? name).join(", ");

  function showFirstError(focusing) {
    const first = [...fields.values()].find(({ holder }) => holder.hasAttribute("data-invalid"));
    if (general.textContent) bringIntoView(general);
    else if (first) [first.holder, first.error].filter((part) => part.textContent).forEach(bringIntoView);
    if (first && focusing) focusWithin(first.holder);
  }

  /** What this form shows and the code lacks. */
  function leftOut() {
    if (subject?.kind && !subject.item) return [`The new ${subject.title} is not in this code, since it has not been added.`];
    if (!subject?.item || !refusal) return [];
    const title = app.placeOf(subject.item)?.row.title;
    return [`This code lacks an edit to ${title}, which was refused. ${[labelsOf(refusal.problems), refusal.message || Object.values(refusal.problems).join(" ")].filter(Boolean).join(": ")}`];
  }

  // `scrollIntoView` would scroll the notebook as well.
  function bringIntoView(part) {
    const [inner, outer] = [part.getBoundingClientRect(), body.getBoundingClientRect()];
    body.scrollTop += Math.min(inner.top - outer.top - 8, Math.max(0, inner.bottom - outer.bottom + 8));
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
    if (answered < sent) return;
    const place = app.editing.on && app.placeOf(app.item);
    if (!place) {
      if (subject?.item || !app.editing.groups) subject = null;
      element.hidden = !subject;
      if (subject) showErrors();
      const sources = app.editing.on && app.editing.groups?.find((group) => group.stage === "sources");
      const empty = Boolean(sources) && !sources.rows.some((row) => row.item);
      const prompting = empty && !prompted && !subject;
      prompted = empty;
      if (prompting) await add(sources).catch(failed);
      return;
    }
    element.hidden = false;
    showHead(place);
    if (subject?.item !== app.item) {
      subject = { item: app.item, outdated: true };
      reset();
      fill(body, general);
    }
    const mine = subject;
    if (mine.outdated || mine.revision !== place.row.revision) {
      Object.assign(mine, { revision: place.row.revision, outdated: true });
      const [before, asking] = [sent, (mine.asking = {})];
      const form = await ask("form", { item: mine.item }).catch(() => null);
      // An edit sent meanwhile is not in this answer; its own reply leads here again.
      if (subject !== mine || mine.asking !== asking || sent !== before) return;
      mine.outdated = false;
      if (form) (fields.size ? update : draw)(form);
      loadColumns();
    } else if (!app.progress) loadColumns();
    element.dataset.item = subject.item;
    showErrors();
  }

  return { element, show, add, leftOut, dismiss: () => [(subject = null), show()] };
}
