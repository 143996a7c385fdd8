// Buttons that write. Each says what it will replace, and waits to be confirmed.

import { fill, h } from "./dom.js";
import { mark, prose } from "./words.js";

export function createActions(app) {
  const strip = h(".strip", { role: "status", hidden: true });
  const button = (selector, text, onclick) => h(selector, { type: "button", onclick }, text);
  const close = () => (strip.hidden = true);

  function show(...content) {
    strip.hidden = false;
    fill(strip, content);
  }

  const report = ({ ok, text }) => show(mark(ok ? "ok" : "error"), h(".strip-text", {}, prose(text)), button("button", "Close", close));
  const failed = (error) => report({ ok: false, text: error.message });

  /** `selection` is whatever the panel that offers the action has picked. */
  async function offer(label, selection = {}) {
    const reply = await app.kernel.ask("describe", { label, selection }).catch(failed);
    if (!reply) return;
    const start = (choice) => [close(), app.kernel.ask("act", { label, choice, selection }).catch(failed)];
    show(mark("warning"), h(".strip-text", {}, reply.text),
      reply.choices.map((choice, position) => button(position ? "button" : "button.primary", choice, () => start(choice))),
      button("button", "Not now", close));
    /** @type {HTMLElement} */ (strip.lastChild).focus({ preventScroll: true });
  }

  return { strip, offer, report, failed };
}
