// Getting data out of the grid: the clipboard, a file, a line of code, or a fixture.

import { h } from "../core/dom.js";
import { count, mark, prose } from "../core/words.js";

export async function toClipboard(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A server reached over plain HTTP has no clipboard API.
  const put = (event) => [event.clipboardData.setData("text/plain", text), event.preventDefault()];
  document.addEventListener("copy", put, { once: true });
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", put);
  if (!copied) throw new Error("The browser refused to copy.");
}

export function createExporter(app, { ask, selection, say, failed }) {
  const done = (...content) => say(mark("ok"), h("span", {}, content));
  const guarded = (action) => () => action().catch(failed);
  const button = (text, title, action) => h("button", { type: "button", title, onclick: guarded(action) }, text);

  async function copySelection() {
    if (!selection()) throw new Error("Select cells first: drag, or hold Shift.");
    const reply = await ask("copy", selection());
    if (!reply) return;
    await toClipboard(reply.text);
    done(`Copied ${count(reply.cells, "cell")}.`);
  }

  async function copyCode() {
    const reply = await app.ask("code", { step: app.step });
    if (!reply) return;
    await toClipboard(reply.code);
    done("Copied ", h("code", {}, reply.code), reply.missing && ` Put your ${reply.missing} in place of “${reply.missing}”.`);
  }

  async function download(form) {
    say(h("span.muted", {}, "Preparing the file…"));
    const reply = await ask("download", { form });
    if (!reply) return;
    const href = URL.createObjectURL(new Blob([reply.buffer]));
    h("a", { href, download: reply.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    done(`Downloaded ${count(reply.rows, "row")} as ${reply.name}.`);
  }

  async function saveFixture(replace, path = folder.value) {
    if (!path.trim()) throw new Error("Name a folder for the fixture.");
    say(h("span.muted", {}, "Saving the fixture…"));
    const reply = await app.ask("data.fixture", { folder: path, replace });
    if (reply?.exists) say(mark("warning"), `${path} holds a fixture already. `, button("Replace it", "", () => saveFixture(true, path)));
    else if (reply) done(prose(reply.saved), " Replay it with ", h("code", {}, `wb.check_fixture(${app.state.steps.some((step) => step.code && !step.parent) ? "function" : "pipeline"}, ${JSON.stringify(path)})`));
  }

  const suggested = `fixtures/${app.state.name.replace(/[^\p{L}\p{N}_-]+/gu, "-")}`;
  const folder = h("input", { type: "text", value: suggested, "aria-label": "Fixture folder", title: "Relative to the kernel's folder", size: 18, spellcheck: "false" });
  const element = h(".toolbar.shaded", {},
    button("Copy selection", "Copy the selected cells (Ctrl+C)", copySelection),
    button("Copy code", "Copy the line of code that gives this step's whole frame", copyCode),
    button("Download CSV", "Download the rows and columns shown as CSV", () => download("csv")),
    button("Download Parquet", "Download the rows and columns shown as Parquet", () => download("parquet")),
    h(".actions", {}, folder, button("Save fixture", "Save this run's input and every step's output, to test against later", () => saveFixture(false))));

  return {
    element,
    copySelection: guarded(copySelection),
  };
}
