// The builder's first screen: what to start from.

import { fill, h, uniqueId } from "../core/dom.js";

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
  const open = (location) => ask("open", { location });
  const location = h("input", { type: "text", "aria-label": "File or URL", placeholder: "prices.csv, or https://…", spellcheck: "false", onkeydown: (event) => event.key === "Enter" && open(location.value) });
  const button = (selector, text, onclick) => h(selector, { type: "button", onclick }, text);
  const files = h(".choices");
  const others = h("div", {}, h("h4", {}, "No file?"), h(".choices", {},
    button("button", "Choose a source, such as ENTSO-E", () => ask("blank", { sample: false })),
    button("button", "Try a generated market", () => ask("blank", { sample: true }))));
  const element = h(".welcome", { hidden: true },
    h("h4", {}, "What are you building?"),
    h(".forms", { role: "radiogroup", "aria-label": "Form" }, FORMS.map(([, title, help], position) => h("label", {}, radios[position], h("span", {}, h("b", {}, title), h("span.muted", {}, help))))),
    h("h4", {}, "Start from a file or a URL"),
    h(".location", {}, location, button("button.primary", "Start", () => open(location.value))),
    h(".form-help", {}, "CSV, JSON, Parquet or a pipeline's YAML. Paths start from this notebook's folder."),
    files, others);

  function showOthers() {
    others.hidden = form() === "records";
  }

  async function show() {
    const opening = element.hidden;
    element.hidden = !app.editing.on || Boolean(app.editing.groups);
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
