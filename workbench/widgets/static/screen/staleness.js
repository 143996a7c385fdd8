// Says when the run on screen is not what the notebook now defines, or its kernel is gone.

import { fill, h } from "../core/dom.js";
import { GONE, oneAtATime } from "../core/kernel.js";
import { mark, prose } from "../core/words.js";

// No event tells the kernel that a file was edited, so it is asked as the user comes back.
const MILLISECONDS_BETWEEN_LOOKS = 1000;

export function createStaleness(app, preview, failed) {
  const strip = h(".strip.staleness", { role: "note", hidden: true });
  const reload = h("button.primary", { type: "button", title: "Run the file again, and give the notebook's variables what it now defines", onclick }, "Reload");
  const ask = oneAtATime(() => app.kernel.ask("look"), () => {});
  let lookedAt = performance.now();

  async function onclick() {
    try {
      await app.kernel.ask("reload");
      if (app.state.traced && app.state.canRun && app.state.form !== "code") await preview();
    } catch (error) {
      failed(error);
    }
  }

  function show() {
    const { gone } = app.kernel;
    const stale = app.staleness;
    strip.hidden = !stale && !gone;
    if (gone) fill(strip, mark("warning"), h(".strip-text", {}, GONE));
    else if (stale) fill(strip, mark("warning"), h(".strip-text", {}, h("b", {}, "Out of date. "), prose(stale.text)), stale.canReload && reload);
  }

  function look() {
    if (performance.now() - lookedAt < MILLISECONDS_BETWEEN_LOOKS) return;
    lookedAt = performance.now();
    ask();
  }

  // A click that removes its own button moves the focus, as if the user had come back.
  const stay = () => (lookedAt = performance.now());

  return { strip, show, look, stay };
}
