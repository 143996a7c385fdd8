// The strip under the header while editing, and getting the code into the notebook.

import { fill, h } from "../core/dom.js";
import { repeating } from "../core/presses.js";
import { mark, prose } from "../core/words.js";
import { toClipboard } from "../grid/exporter.js";
import { createQuestion } from "./question.js";

export function createEditor(app, report) {
  const failed = (error) => report({ ok: false, text: error.message });
  const ask = (request, params = {}) => app.kernel.ask(request, params).catch(failed);
  const button = (selector, text, title, onclick) => h(selector, { type: "button", title, onclick }, text);
  const toggle = button("button", "Edit", "Change this pipeline in forms. Your own object stays as it is.", () => ask("edit.toggle", { on: !app.editing.on }));
  const undo = button("button", "Undo", "Undo the last edit (Ctrl+Z)", () => ask("edit.undo"));
  const redo = button("button", "Redo", "Redo it (Ctrl+Shift+Z)", () => ask("edit.redo"));
  const again = button("button", "Start over", "Choose another file or URL. Undo brings this one back.", () => ask("welcome.again"));
  const save = button("button", "Save…", "Save the pipeline to a file", () => app.open("code"));
  const insert = button("button", "Insert as cell", "Put the pipeline's code in a new cell below", () => insertCell().catch(failed));
  const said = h(".strip-text", { role: "status" });
  const strip = h(".strip.editor", { hidden: true }, repeating(undo), repeating(redo), again, said, save, insert);
  const question = createQuestion(app, failed);
  // What Insert as cell said holds only until the next edit.
  const outcome = h(".strip", { role: "status", hidden: true });
  const revisions = () => JSON.stringify(app.editing.groups?.map(({ rows }) => rows.filter(({ item }) => item).map((row) => [row.revision, row.enabled])));
  let insertedFrom = "";

  async function insertCell() {
    const { code, problems: found } = await app.kernel.ask("code.text", { final: true });
    const problems = [...app.leftOut(), ...found];
    // The JupyterLab extension cancels this event once it has made the cell.
    const inserted = !strip.dispatchEvent(new CustomEvent("workbench:insert-cell", { bubbles: true, cancelable: true, detail: { code } }));
    if (!inserted) await toClipboard(code);
    const text = [inserted ? "Inserted the cell below." : "Copied the code. Paste it into a new cell.", ...problems].join("\n");
    outcome.hidden = inserted && !problems.length;
    insertedFrom = revisions();
    fill(outcome, mark(problems.length ? "warning" : "ok"), h(".strip-text", {}, prose(text)), button("button", "Close", null, () => (outcome.hidden = true)));
  }

  function show() {
    const { on, canUndo, canRedo, groups, trouble, lastGood, notes } = app.editing;
    toggle.textContent = on ? "Done" : "Edit";
    toggle.hidden = on === undefined || (on && !groups);
    strip.hidden = !on || !(groups || canUndo || canRedo);
    question.show();
    outcome.hidden ||= revisions() !== insertedFrom;
    if (!on) return;
    const focused = document.activeElement;
    [undo.disabled, redo.disabled] = [!canUndo, !canRedo];
    // A disabled button would drop the focus, and leave Ctrl+Z to the notebook.
    if (focused === undo && !canUndo) redo.focus({ preventScroll: true });
    if (focused === redo && !canRedo) undo.focus({ preventScroll: true });
    again.hidden = save.hidden = insert.hidden = !groups;
    const culprit = trouble?.item && app.placeOf(trouble.item)?.row;
    const link = culprit && h("button.link", { type: "button", onclick: () => app.selectItem(culprit.item) }, culprit.title);
    const why = trouble && (culprit ? [link, " needs mending."] : prose([trouble.message, ...Object.values(trouble.problems)].join(" ")));
    fill(said, trouble ? [mark("error"), " ", why, lastGood && " This is the last good preview."] : h("span.muted", {}, prose(notes.join(" "))));
  }

  function onKey(event) {
    // In a text box, Ctrl+Z is about the text.
    if (!app.editing.on || !(event.ctrlKey || event.metaKey) || event.target.matches("input[type=text], input[type=search], input[type=password]")) return;
    const chosen = { z: event.shiftKey ? redo : undo, y: redo }[event.key.toLowerCase()];
    if (!chosen) return;
    event.preventDefault();
    chosen.click();
  }

  return { toggle, strip: h("div", {}, strip, outcome, question.element), show, onKey };
}
