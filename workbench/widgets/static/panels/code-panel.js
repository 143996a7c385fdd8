// The Code panel: the pipeline as Python, kept current, and saving it.

import { fill, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { tokensOf } from "../core/python.js";
import { errorLine, mark, prose } from "../core/words.js";
import { toClipboard } from "../grid/exporter.js";

const highlighted = (code) => tokensOf(code).map(([kind, text]) => h(`span.is-${kind}`, {}, text));

export function createPanel(app) {
  let suggested = "";
  const source = h("pre.source", { tabindex: 0, "aria-label": "Python code" });
  const about = h(".about");
  const said = h(".strip", { role: "status", hidden: true });
  const say = (...content) => [(said.hidden = false), fill(said, content)];
  const failed = (error) => say(mark("error"), h(".strip-text", {}, prose(error.message)));
  const button = (text, action) => h("button", { type: "button", onclick: () => action().catch(failed) }, text);
  const path = h("input.grow", { type: "text", "aria-label": "File name", spellcheck: "false", onkeydown: (event) => event.key === "Enter" && save(path.value, false).catch(failed) });
  const yaml = button("Save as YAML", () => save(path.value.replace(/(\.py|\.yaml)?$/i, ".yaml").replace(/\.yml\.yaml$/, ".yml"), false));
  const python = button("Save as .py", () => save(path.value.replace(/(\.py|\.ya?ml)?$/i, ".py"), false));
  const copy = button("Copy", async () => {
    const { code, problems } = await app.kernel.ask("code.text", { final: true });
    await toClipboard(code);
    done("Copied.", problems);
  });

  function done(what, found) {
    const problems = [...app.leftOut(), ...found];
    say(mark(problems.length ? "warning" : "ok"), h(".strip-text", {}, prose([what, ...problems].join(" "))));
  }

  async function save(target, replace) {
    const { saved, problems, present } = await app.kernel.ask("code.save", { path: target, replace });
    if (saved) return done(saved, problems);
    say(mark("warning"), h(".strip-text", {}, `This would replace ${present.join(", ")}.`), button("Replace", () => save(target, true)), button("Not now", async () => (said.hidden = true)));
  }

  const load = oneAtATime(async () => {
    if (!app.editing.groups) return;
    const { code, problems, note, fileName, suffixes } = await app.kernel.ask("code.text");
    if (code !== source.textContent) said.hidden = true;
    fill(source, highlighted(code));
    fill(about, problems.map((problem) => h(".notice", {}, mark("warning"), h("span", {}, prose(problem)))), note && h(".note", {}, note));
    if (path.value === suggested) path.value = suggested = fileName;
    yaml.hidden = !suffixes.includes(".yaml");
  }, (error) => [fill(source), fill(about, h(".notice", {}, errorLine(error)))]);

  return { element: h(".panel", {}, h(".toolbar", {}, path, python, yaml, copy), said, about, source), show: load, edited: load };
}
