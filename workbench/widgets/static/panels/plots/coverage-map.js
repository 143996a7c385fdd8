// Coverage as rows of coloured bins. Plotly takes a tenth of a second to place the same labels.

import { clamp, fill, h, svg } from "../../core/dom.js";

// In a drawing that is stretched to fit, so a new width needs no new drawing.
const [ACROSS, ROW] = [1000, 19];
const SHORTEST_DRAG = 4;

/** `zoomed` gets a range in milliseconds, and `clicked` a row and a bin. */
export function createCoverageMap({ zoomed, clicked }) {
  const band = h(".band", { hidden: true });
  const tip = h(".coverage-tip", { hidden: true });
  const drawing = svg("svg", { preserveAspectRatio: "none", "shape-rendering": "crispEdges", "aria-hidden": true });
  const bins = h(".coverage-bins", { onpointerdown, onpointermove, onpointerup, onpointerleave: leave, onpointercancel: leave }, drawing, band, tip);
  const [labels, shares, axis] = [h(".coverage-labels"), h(".coverage-shares"), h(".coverage-axis")];
  const element = h(".coverage", { role: "figure", "aria-label": "Coverage" }, labels, bins, shares, axis);
  let map = null;
  let pressed = null;

  const shareOf = (time) => (time - map.edges[0]) / (map.edges.at(-1) - map.edges[0]);

  function pointAt(event) {
    const box = bins.getBoundingClientRect();
    const x = clamp(event.clientX - box.left, 0, box.width);
    const time = map.edges[0] + (x / box.width) * (map.edges.at(-1) - map.edges[0]);
    const row = clamp(Math.floor((event.clientY - box.top) / ROW), 0, map.rows.length - 1);
    return { x, time, row, bin: Math.min(map.edges.findLastIndex((edge) => edge <= time), map.starts.length - 1) };
  }

  function onpointerdown(event) {
    if (event.button) return;
    bins.setPointerCapture(event.pointerId);
    pressed = pointAt(event);
  }

  function onpointermove(event) {
    const { x, time, row, bin } = pointAt(event);
    [tip.hidden, band.hidden] = [Boolean(pressed), !pressed];
    if (pressed) return void Object.assign(band.style, { left: `${Math.min(x, pressed.x)}px`, width: `${Math.abs(x - pressed.x)}px` });
    tip.textContent = `${map.starts[bin]}: ${map.amounts[map.rows[row].amounts[bin]]}`;
    Object.assign(tip.style, { left: `${x}px`, top: `${row * ROW - 2}px`, translate: shareOf(time) < 0.5 ? "14px" : "calc(-100% - 14px)" });
  }

  function onpointerup(event) {
    const [from, to] = [pressed, pointAt(event)];
    leave();
    if (from && Math.abs(to.x - from.x) < SHORTEST_DRAG) clicked(from.row, from.bin);
    else if (from) zoomed([from.time, to.time].sort((a, b) => a - b));
  }

  function leave() {
    pressed = null;
    tip.hidden = band.hidden = true;
  }

  return {
    element,
    /** `legend` has each class's name and colour. */
    show(next, legend) {
      map = next;
      const height = ROW * map.rows.length;
      const places = map.edges.map((edge) => (ACROSS * shareOf(edge)).toFixed(2));
      const outlines = legend.map(() => "");
      map.rows.forEach(({ classes }, row) => {
        for (const { 0: run, index } of classes.matchAll(/(.)\1*/g)) outlines[run[0]] += `M${places[index]} ${row * ROW + 1}H${places[index + run.length]}v${ROW - 3}H${places[index]}z`;
      });
      drawing.setAttribute("viewBox", `0 0 ${ACROSS} ${height}`);
      drawing.style.height = `${height}px`;
      fill(drawing,
        legend.map(([name, colour], at) => svg("path", { d: outlines[at], fill: colour, "data-class": name })),
        map.ruled && svg("path.coverage-rules", { d: places.map((x) => `M${x} 0V${height}`).join("") }));
      fill(labels, map.rows.map(({ label, short }) => h("div", { title: label }, short)));
      fill(shares, map.rows.map(({ share }) => h("div", {}, share)));
      fill(axis, map.ticks.map(([time, text]) => h("span", { style: { left: `${100 * shareOf(time)}%` } }, text)), h("div", {}, map.zone));
    },
  };
}
