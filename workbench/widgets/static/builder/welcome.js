// The builder's first screen: what to start from.

import { fill, h, uniqueId } from "../core/dom.js";
import { prose } from "../core/words.js";
import { numberedLines } from "./question.js";

const FORMS = [
  ["", "Work it out", "From what the file holds."],
  ["timeseries", "Time series", "Values by time, to resample, lag and check."],
  ["records", "Records", "Rows checked against typed fields."],
  ["assets", "Asset", "Either one, stored by partition."],
];

export function createWelcome(app, failed) {
  const name = uniqueId();
  const radios = FORMS.map(([value]) => h("input", { type: "radio", name, value, onchange: showOthers }));
  const form = () => radios.find((radio) => radio.checked)?.value || null;
  const ask = (request, params) => app.kernel.ask(`welcome.${request}`, { form: form(), ...params }).catch(failed);
  /** What has been typed for the environment variables that a saved file reads. */
  let variables = {};
  const open = (location) => [(variables = {}), ask("open", { location })];
  const location = h("input", { type: "text", "aria-label": "File or URL", placeholder: "prices.csv, or https://…", spellcheck: "false", onkeydown: (event) => event.key === "Enter" && open(location.value) });
  const button = (selector, text, onclick) => h(selector, { type: "button", onclick }, text);
  const files = h(".choices");
  const refusal = h(".unopened", { role: "alert" });
  const others = h("div", {}, h("h4", {}, "No file?"), h(".choices", {},
    button("button", "Choose a source, such as ENTSO-E", () => ask("blank", { sample: false })),
    button("button", "Try a generated market", () => ask("blank", { sample: true }))));
  const element = h(".welcome", { hidden: true },
    h("h4", {}, "What are you building?"),
    h(".forms", { role: "radiogroup", "aria-label": "Form" }, FORMS.map(([, title, help], position) => h("label", {}, radios[position], h("span", {}, h("b", {}, title), h("span.muted", {}, help))))),
    h("h4", {}, "Start from a file or a URL"),
    h(".location", {}, location, button("button.primary", "Start", () => open(location.value))),
    h(".form-help", {}, "CSV, a workbook, JSON or Parquet; a folder or a pattern such as exports/*.csv; or a saved pipeline. Paths start from this notebook's folder."),
    refusal, files, others);

  function showOthers() {
    others.hidden = form() === "records";
  }

  function showRefusal(unopened) {
    if (!unopened) variables = {};
    const retry = (trust) => ask("open", { location: unopened.location, trust, variables });
    const give = () => [(variables[unopened.unset] = value.value), retry(unopened.trust)];
    const value = h("input", { type: "password", "aria-label": unopened?.unset, placeholder: unopened?.unset, autocomplete: "off", onkeydown: (event) => event.key === "Enter" && give() });
    fill(refusal, unopened && [
      h(".form-error", {}, prose(unopened.message)),
      unopened.unset ? h(".location", {}, value, button("button", "Open", give)) : null,
      unopened.text ? [numberedLines(unopened.text.trimEnd().split("\n").map((line, position) => [position + 1, line]), "The file"), button("button", "Trust it and open", () => retry(true))] : null,
    ]);
  }

  async function show() {
    const opening = element.hidden;
    element.hidden = !app.editing.on || Boolean(app.editing.groups);
    showRefusal(app.editing.unopened);
    if (element.hidden || !opening) return;
    for (const radio of radios) radio.checked = radio.value === (app.editing.form ?? "");
    showOthers();
    const found = await app.kernel.ask("welcome.files").catch(failed);
    fill(files, found?.files.map((file) => button("button.file", file, () => open(file))), found?.more && h("span.muted", {}, "and more"));
    // Start over has gone, and the focus with it.
    const focused = document.activeElement;
    if (app.editing.canUndo && (focused === document.body || focused?.closest("[hidden]"))) location.focus({ preventScroll: true });
  }

  return { element, show };
}
