// The Chart panel: chosen columns before and after the selected step.

import { fill, h } from "../../core/dom.js";
import { oneAtATime } from "../../core/kernel.js";
import { createSearchBox } from "../../core/search-box.js";
import { prose } from "../../core/words.js";
import { createFigure, placeOf } from "./figure.js";
import { createZoom, watchSize } from "./zoom.js";

export function createPanel(app) {
  // Empty until the user chooses; the kernel then charts whatever each step touched.
  let chosen = [];
  let shown = [];
  let available = [];
  let listedFor = "";

  const zoom = createZoom(app, () => load());
  const figure = createFigure(app.kernel, { label: "Chart", zoomed: zoom.set, clicked: (point) => app.reveal({ step: app.step, ...placeOf(point) }) });
  const adder = createSearchBox({
    label: "Add column",
    placeholder: "Add column",
    choices: () => available.filter((name) => !shown.includes(name)).map((name) => [name, name]),
    onPick(name) {
      adder.clear();
      if (name !== null) choose([...shown, name]);
    },
  });
  const chips = h(".chips");
  const toolbar = h(".toolbar", {}, adder.element, chips, zoom.element);
  const nothing = h(".nothing");
  const hint = h(".detail.muted");
  const footer = h(".footer", {}, hint);
  const scroll = h(".scroll.chart", {}, figure.element, nothing);
  const element = h(".panel", {}, toolbar, scroll, footer);

  function choose(columns) {
    chosen = shown = columns;
    load();
  }

  function say(message) {
    fill(nothing, prose(message));
    nothing.hidden = !message;
    toolbar.hidden = footer.hidden = figure.element.hidden = Boolean(message);
  }

  function chip(name) {
    const label = `Remove ${name}`;
    const remove = () => [adder.input.focus(), choose(shown.filter((other) => other !== name))];
    return h("span.chosen", {}, name, shown.length > 1 && h("button.icon", { type: "button", "aria-label": label, title: label, onclick: remove }, "×"));
  }

  const load = oneAtATime(async (superseded) => {
    if (!app.state.traced) return say("Nothing has run yet. Press Preview.");
    // A figure is made for its width, which a hidden panel does not have.
    const space = room.size();
    if (!space) return;
    const key = `${app.state.run} ${app.step}`;
    const size = [Math.max(300, space[0] - 16), space[1] - 8];
    const reply = await app.ask("chart.figure", { step: app.step, columns: chosen, zoom: app.zoom, size, names: key !== listedFor });
    if (!reply || superseded()) return;
    say(reply.nothing ?? "");
    zoom.update(reply);
    if (reply.nothing) return;
    if (reply.available) [available, listedFor] = [reply.available, key];
    shown = reply.columns;
    adder.input.disabled = shown.length >= reply.most;
    const automatic = chosen.length > 0 && h("button.link", { type: "button", title: "Chart whatever each step touched", onclick: () => choose([]) }, "Follow the step");
    fill(chips, shown.map(chip), automatic);
    hint.textContent = `${reply.note} Drag to zoom. Click a point to see its row.`.trim();
    await figure.show(reply.figure);
    element.dataset.step = app.step;
  }, (error) => say(error.message));

  say("");
  const room = watchSize(scroll, load);
  return { element, show: load, close: () => [figure.close(), room.stop()] };
}
