// What is known about a step besides its frame: its error, its findings, where its data came from.

import { h } from "../core/dom.js";
import { age, mark, number, prose } from "../core/words.js";

export function aboutStep(app, about, tableNote, roomy) {
  const notes = [about.note, tableNote].filter(Boolean).join(" ");
  const suggested = about.suggestedArguments;
  return [
    about.error && failure(about.error),
    about.inputs.length > 1 && rowSets(app, "Its inputs:", about.inputs),
    settingsOf(app),
    about.provenance.map((found) => provenance(found, roomy)),
    about.moreProvenance > 0 && h(".note", {}, `and ${number(about.moreProvenance)} more; see Fetch.`),
    about.join && rowSets(app, about.join.length ? "Join:" : "Every row found a partner, and no left row is repeated.", about.join),
    about.warnings.map((text) => h(".notice", {}, mark("warning"), h("span", {}, prose(text)))),
    about.findings.map((finding) => h(".notice", {}, mark(finding.level), h("span", {}, findingText(app, finding), remedyButtons(app, finding)))),
    about.moreFindings > 0 && h(".note", {}, `${number(about.moreFindings)} more findings; see the Log.`),
    suggested && app.state.canRun && h(".note", {}, h("button", { type: "button", onclick: () => app.run(suggested) }, `Preview ${Object.values(suggested).join(" → ")}`)),
    notes && h(".note", {}, notes),
  ].filter(Boolean);
}

const rowSets = (app, title, sets) => h(".row-sets", {}, h("span.muted", {}, title),
  sets.map(({ text, rowSet }) => h("button", { type: "button", title: "Show these rows", onclick: () => app.reveal({ step: app.step, rowSet }) }, text)));

export const hasRows = (finding) => finding.column != null || finding.start != null || finding.rowSet != null;

/** One line until it is opened, since a step may name hundreds of columns. */
export const settingsOf = (app) => (app.entry.settings ? h("details.settings", {}, h("summary", {}, app.entry.settings)) : null);

/** A finding's message, as a link to its rows if it has any. */
export function findingText(app, finding) {
  if (!hasRows(finding)) return h("span", {}, prose(finding.message));
  return h("button.link", { type: "button", title: "Show these rows", onclick: () => app.reveal(finding) }, prose(finding.message));
}

export const remedyButtons = (app, { remedies, reporter: step, number }) =>
  remedies.map((label) => h("button.remedy", { type: "button", onclick: () => app.edit("remedy", { step, number, label }) }, label));

export function failure({ type, message, lines }) {
  return h(".failure", { role: "alert" },
    h(".failure-message", {}, h("b", {}, message ? `${type}: ` : type), prose(message)),
    lines.map(({ place, code }) => h(".failure-line", {}, h(".muted", {}, place), h("code", {}, code))));
}

function provenance({ location, fetchedAt, details }, roomy) {
  return h("details.provenance", { open: roomy },
    h("summary", {}, "From ", h("b", {}, location), h("span.muted", {}, " · fetched ", age(fetchedAt))),
    detailList(details));
}

export const detailList = (details) => h(".details", {}, details.map(([name, value]) => h("span", {}, h("span.muted", {}, `${name} `), value)));
