// The stretch of time on screen. Chart and Quality share it, and it carries over between steps.

import { h } from "../../core/dom.js";
import { repeating } from "../../core/presses.js";

export function createZoom(app, changed) {
  let shown = null;

  function set(range) {
    app.zoom = range;
    changed();
  }

  function move(from, to) {
    if (!shown) return;
    const [start, end] = shown.window;
    // Kept at once, so that quick clicks add up.
    shown.window = [start + from * (end - start), start + to * (end - start)];
    set(shown.window);
  }

  const button = (text, label, onclick) => repeating(h("button.icon", { type: "button", "aria-label": label, title: label, onclick }, text));
  const earlier = button("‹", "Earlier", () => move(-0.5, 0.5));
  const later = button("›", "Later", () => move(0.5, 1.5));
  const closer = button("+", "Zoom in", () => move(0.375, 0.625));
  const further = button("−", "Zoom out", () => move(-1.5, 2.5));
  const reset = h("button", { type: "button", onclick: () => set(null) }, "Reset zoom");

  return {
    element: h(".zoom", { role: "group", "aria-label": "Zoom" }, earlier, further, closer, later, reset),
    set,
    /** Takes the `window` that the kernel drew, and the data's whole `extent`. */
    update(reply) {
      shown = reply.window ? { window: reply.window } : null;
      const focused = /** @type {HTMLButtonElement} */ (document.activeElement);
      earlier.disabled = !shown || reply.window[0] <= reply.extent[0];
      later.disabled = !shown || reply.window[1] >= reply.extent[1];
      further.disabled = reset.disabled = earlier.disabled && later.disabled;
      closer.disabled = !shown;
      if (focused?.disabled && focused.parentElement === closer.parentElement) closer.focus();
    },
  };
}

/** Calls back when an element's size has settled on a new value, or when it has one after `size` gave null. */
export function watchSize(element, callback) {
  let size = "";
  let inner = null;
  let timer;
  let awaited = false;
  const observer = new ResizeObserver(() => {
    if (!element.offsetWidth) return;
    const next = `${element.offsetWidth} ${element.offsetHeight}`;
    inner = [element.clientWidth, element.clientHeight];
    clearTimeout(timer);
    if (awaited) callback();
    else if (size && next !== size) timer = setTimeout(callback, 200);
    size = next;
  });
  observer.observe(element);
  return {
    /** As last seen, since measuring would lay the tab out before the kernel is even asked. */
    size() {
      inner ??= element.offsetWidth ? [element.clientWidth, element.clientHeight] : null;
      awaited = !inner;
      return inner;
    },
    stop: () => [clearTimeout(timer), observer.disconnect()],
  };
}
