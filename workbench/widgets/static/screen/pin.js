// Pinning a run, and saying where a later one parts from it.

import { fill, h } from "../core/dom.js";
import { mark, prose } from "../core/words.js";

export function createPin(app) {
  const send = (params) => app.kernel.ask("pin", params).catch((error) => app.actions.failed(error));
  const button = h("button", { type: "button", title: "Keep this run, to compare later ones with it", onclick: () => send({ pinned: !app.state.pinned }) });
  const strip = h(".strip.comparison", { hidden: true });

  async function show() {
    const { pinned, traced, comparing, canRun, form } = app.state;
    button.textContent = pinned ? "Unpin" : "Pin";
    button.disabled = !traced || app.kernel.gone;
    strip.hidden = !pinned;
    if (strip.hidden) return;
    if (pinned === "this run") return fill(strip, h(".strip-text.muted", {}, `Pinned. Change a step or the data, then ${canRun ? `press Preview${form === "code" ? "" : " or Refetch"}` : "run this cell again"} to see what differs.`));
    if (app.kernel.gone) return;
    const verdict = h(".strip-text", { role: "status" }, "Comparing with the pinned run…");
    const toggle = h("input", { type: "checkbox", checked: comparing, onchange: () => send({ pinned: true, comparing: toggle.checked }) });
    fill(strip, verdict, h("label", {}, toggle, "Mark cells against the pinned run"));
    const reply = await app.ask("comparison").catch((error) => void fill(verdict, prose(error.message)));
    if (!reply) return;
    const { step, title, gone } = reply;
    const place = step ? h("button.link", { type: "button", onclick: () => app.reveal({ step }) }, title) : title;
    fill(verdict, title ? [mark("warning"), " First differs from the pinned run at ", place, "."] : [mark("ok"), " The same as the pinned run."], gone.length > 0 && ` Only the pinned run has ${gone.join(", ")}.`);
  }

  return { button, strip, show };
}
