// Buttons that write. Each says what it will replace, and waits to be confirmed.

import { fill, h } from "../core/dom.js";
import { Cancelled, oneAtATime } from "../core/kernel.js";
import { mark, prose } from "../core/words.js";

export function createActions(app) {
  const strip = h(".strip.action", { role: "status", hidden: true });
  const button = (selector, text, onclick) => h(selector, { type: "button", onclick }, text);
  /** The action that waits to be confirmed, with what was last `said` of it. */
  let offered = null;

  function close() {
    offered = null;
    strip.hidden = true;
  }

  function show(...content) {
    strip.hidden = false;
    fill(strip, content);
  }

  function report({ ok, text }) {
    offered = null;
    show(mark(ok ? "ok" : "error"), h(".strip-text", {}, prose(text)), button("button", "Close", close));
  }

  const failed = (error) => report({ ok: false, text: error.message });

  async function describe(mine) {
    const selection = mine.selected();
    const reply = await app.kernel.ask("describe", { label: mine.label, selection }, () => offered !== mine).catch((error) => {
      if (error instanceof Cancelled && offered === mine) close();
      return { text: error.message, choices: [] };
    });
    return { ...reply, selection };
  }

  function draw(mine, said, preface = "") {
    mine.said = said;
    mine.parts.text.classList.remove("wb-muted");
    fill(mine.parts.sign, mark(said.choices.length ? "warning" : "error"));
    fill(mine.parts.text, preface && h("b", {}, preface), prose(said.text));
    fill(mine.parts.choices, said.choices.map((choice, position) => button(position ? "button" : "button.primary", choice, () => confirm(mine, choice))));
  }

  function wait({ parts }) {
    fill(parts.sign, mark("running"));
    parts.text.classList.add("wb-muted");
    for (const each of parts.choices.children) each.disabled = true;
  }

  // What is stored, or the code, may have changed since it was said, and nothing need have told the view.
  async function confirm(mine, choice) {
    const seen = mine.said;
    wait(mine);
    const now = await describe(mine);
    if (offered !== mine) return;
    if (JSON.stringify(mine.selected()) !== JSON.stringify(now.selection)) return follow();
    if (JSON.stringify(now) !== JSON.stringify(seen)) return draw(mine, now, "This has changed, so nothing was written. ");
    close();
    await app.kernel.ask("act", { label: mine.label, choice, selection: now.selection }).catch(failed);
  }

  const sayAgain = oneAtATime(async (superseded) => {
    const mine = offered;
    const said = mine && (await describe(mine));
    if (said && offered === mine && !superseded()) draw(mine, said);
  }, failed);

  /** Call it when the selection, or what is stored, has changed. */
  function follow() {
    if (!offered) return;
    wait(offered);
    sayAgain();
  }

  /** `selected` gives whatever the panel that offers the action has picked, and `controls` change that. */
  function offer(label, selected = () => ({}), controls = null) {
    const parts = { sign: h("span", {}, mark("pending")), text: h(".strip-text", {}, "Working out what this would write…"), choices: h(".strip-choices") };
    const decline = button("button", "Not now", close);
    offered = { label, selected, parts };
    show(parts.sign, parts.text, h(".strip-choices", {}, parts.choices, decline), controls);
    decline.focus();
    follow();
  }

  /** An error that was reported is about the definitions that there were then. */
  const forget = () => !offered && strip.querySelector(".wb-is-error") && close();

  return { strip, offer, follow, report, failed, forget };
}
