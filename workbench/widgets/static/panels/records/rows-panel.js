// The Rows panel: one raw row beside its record, or beside the reason it has none.

import { fill, h } from "../../core/dom.js";
import { oncePerAnswer, repeating } from "../../core/presses.js";
import { count, errorLine, mark, number, prose } from "../../core/words.js";
import { failure } from "../../grid/about.js";
import { valueOrEmpty } from "../../grid/cells.js";
import { table } from "../tallies.js";

export function createPanel(app) {
  let shown = null;
  let cause = null;
  let run = null;
  // In turn, so that each of several quick clicks starts from where the last one landed.
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();

  const icon = (text, label, onclick) => repeating(h("button.icon", { type: "button", "aria-label": label, title: label, onclick }, text));
  const [previous, next] = [icon("‹", "Previous row", () => go(-1)), icon("›", "Next row", () => go(1))];
  const position = h("input", { type: "text", "aria-label": "Row", size: 5, inputmode: "numeric", onkeydown: typed, onblur: () => shown && (position.value = shown.row) });
  const total = h("span.muted");
  const previousFailure = icon("‹", "Previous failure", () => go(0, -1));
  const nextFailure = repeating(h("button", { type: "button", onclick: () => go(0, 1) }, "Next failure"));
  const failures = h("span", { "aria-live": "polite" });
  const save = oncePerAnswer(saveShown);
  const label = h("input", { type: "text", "aria-label": "Fixture label", placeholder: "label", size: 9, onkeydown: (event) => event.key === "Enter" && save(event) });
  const saver = h(".actions", {}, label, h("button", { type: "button", title: "Keep this raw row, and its record, as a test case", onclick: save }, "Save as fixture"));
  const toolbar = h(".toolbar", {}, h(".stepper", {}, previous, position, next, total), h(".stepper", {}, previousFailure, nextFailure, failures), saver);
  const causes = h(".about.causes");
  const sides = h(".scroll.sides", { tabindex: 0, onkeydown });
  const detail = h(".detail", { "aria-live": "polite" });
  const footer = h(".footer", {}, detail);

  function onkeydown(event) {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    go(by);
  }

  function typed(event) {
    if (event.key !== "Enter") return;
    const row = Number(position.value.replaceAll(",", ""));
    if (Number.isInteger(row)) request(() => ({ row }));
    else failed(new Error(`“${position.value}” is not a row number.`));
  }

  const failed = (error) => fill(detail, errorLine(error));
  const go = (by, move = 0) => request(() => ({ row: shown.row + by, move }));

  function request(where) {
    queue = queue.then(async () => {
      const reply = await app.ask("rows.row", { ...where(), cause });
      if (reply) draw(reply);
    }).catch(failed);
  }

  async function saveShown() {
    const { row, record } = shown;
    const saved = await app.ask("rows.save", { row, label: label.value }).catch((error) => void failed(error));
    if (!saved) return;
    label.value = "";
    const passes = saved.status === "passed";
    fill(detail, mark(passes ? "ok" : "warning"), h("span", {}, `Saved row ${number(row)} as ${saved.label} in ${saved.folder}. `,
      !passes && (record ? "It fails, since the transform now gives another record than the one shown. " : "It fails until you fix the transform and accept its record. "),
      h("button.link", { type: "button", onclick: () => app.open("fixtures") }, "Open Fixtures")));
  }

  function fields(pairs, blamed) {
    const row = ([name, text, isText]) => h(`tr.${blamed.includes(name) ? "blamed" : ""}`, {},
      h("th.name", { scope: "row" }, blamed.includes(name) && [mark("error"), " "], name),
      h("td.field", {}, isText ? `"${text}"` : valueOrEmpty(text)));
    const absent = blamed.filter((name) => !pairs.some(([other]) => other === name));
    const lack = (name) => h("tr.blamed", {}, h("th.name", { scope: "row" }, mark("error"), ` ${name}`), h("td", {}, h("span.empty", {}, "not in this row")));
    return table(null, [absent.map(lack), pairs.map(row)]);
  }

  function outcome({ record, error }) {
    if (record) return [h("h4", {}, mark("ok"), " Record"), fields(record, [])];
    if (!error) return h(".note", {}, "No record: a later step did not finish.");
    const problem = ([field, message]) => h("tr.blamed", {}, h("th.name", { scope: "row" }, mark("error"), ` ${field || "whole record"}`), h("td.field", {}, prose(message)));
    return [h("h4", {}, mark("error"), " Rejected"), error.problems.length > 0 && table(null, error.problems.map(problem)), failure(error)];
  }

  function causeButton([text, rows], index) {
    const pick = () => {
      cause = cause === index ? null : index;
      sides.focus({ preventScroll: true });
      request(() => ({ row: cause === null ? shown.row : null }));
    };
    return h(".notice", {}, h("b.tight", {}, count(rows, "row")), h("button.link", { type: "button", "aria-pressed": cause === index, title: "Step through only these", onclick: pick }, text));
  }

  function draw(reply) {
    toolbar.hidden = footer.hidden = Boolean(reply.nothing);
    fill(causes, reply.causes?.map(causeButton));
    if (reply.nothing) return fill(sides, h(".nothing", {}, reply.nothing));
    shown = reply;
    app.row = position.value = reply.row;
    total.textContent = `of 0–${number(reply.rows - 1)}`;
    [previous.disabled, next.disabled] = [reply.row === 0, reply.row === reply.rows - 1];
    previousFailure.disabled = nextFailure.disabled = !reply.failures;
    failures.textContent = reply.failure ? `${number(reply.failure)} of ${number(reply.failures)}` : count(reply.failures, "failure");
    saver.hidden = !reply.canSave;
    const named = (reply.error?.problems ?? []).map(([field]) => field.split(".")[0]).filter((field) => reply.raw.some(([name]) => name === field));
    const blamed = reply.error?.rawField ? [reply.error.rawField] : named;
    fill(sides, h(".side", {}, h("h4", {}, `Raw row ${number(reply.row)}`), fields(reply.raw, blamed)), h(".side", {}, outcome(reply)));
    fill(detail, h("span.muted", {}, reply.from && `From ${reply.from}`));
  }

  return {
    element: h(".panel", {}, toolbar, causes, sides, footer),
    show() {
      if (!app.state.traced) return draw({ nothing: "Nothing has been fetched yet. Press Preview." });
      if (run !== app.state.run) [run, cause] = [app.state.run, null];
      request(() => ({ row: app.row }));
    },
  };
}
