// A plotly figure that follows the theme. The library comes from the kernel, once per page.

import { h } from "../../core/dom.js";
import { gunzip } from "../../core/kernel.js";

let library = null;
let requested = false;

async function plotly(kernel) {
  // Replies come in order, so after a ping another widget's request is answered or lost for good.
  if (!library && requested) await kernel.ask("ping");
  if (!library) {
    requested = true;
    const { buffer } = await kernel.ask("plotly");
    library ??= unpack(buffer);
  }
  return library;
}

async function unpack(gzipped) {
  const code = await gunzip(gzipped).blob();
  const parts = ["const module = { exports: {} };\n", code, "\nexport default module.exports;"];
  const url = URL.createObjectURL(new Blob(parts, { type: "text/javascript" }));
  try {
    return (await import(url)).default;
  } finally {
    URL.revokeObjectURL(url);
  }
}

/** @type {Record<string, boolean>} */
const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false, typesetMath: false };

/** Positions on a time axis are in UTC. */
export const milliseconds = (position) => (typeof position === "number" ? position : Date.parse(`${position.replace(" ", "T")}Z`));

/** `zoomed` gets the new range in milliseconds, and `clicked` the point. */
export function createFigure(kernel, { label, zoomed = null, clicked = null, config = CONFIG }) {
  const plot = /** @type {PlotlyElement} */ (h(".plot"));
  const waiting = h(".nothing", {}, "Loading the plot…");
  const element = h(".figure", { role: "figure", "aria-label": label }, waiting, plot);
  let figure = null;
  let Plotly = null;
  let closed = false;
  // Null while what is on the page is out of date.
  let drawnWidth = null;

  async function draw() {
    Plotly ??= await plotly(kernel);
    drawnWidth = element.clientWidth || null;
    if (closed || !figure || !drawnWidth) return;
    const { color, fontFamily } = getComputedStyle(element);
    const paper = getComputedStyle(element.closest(".wb-root")).backgroundColor;
    const font = { color, family: fontFamily };
    const layout = {
      ...structuredClone(figure.layout),
      width: drawnWidth,
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { ...figure.layout.font, ...font },
      hoverlabel: { ...figure.layout.hoverlabel, font, bgcolor: paper, bordercolor: "#8c959f" },
    };
    const first = !waiting.hidden;
    waiting.hidden = true;
    await Plotly.react(plot, figure.data, layout, config);
    if (!first) return;
    plot.on("plotly_click", ({ points }) => clicked?.(points[0]));
    plot.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) zoomed?.(plot.layout.xaxis.range.map(milliseconds));
    });
  }

  const redraw = () => figure && Plotly && draw();
  // A tab that opens again at the same width has nothing to draw until its new figure comes.
  const resizing = new ResizeObserver(() => element.clientWidth && element.clientWidth !== drawnWidth && redraw());
  resizing.observe(element);
  const theming = new MutationObserver(redraw);
  theming.observe(document.body, { attributeFilter: ["data-jp-theme-light", "data-jp-theme-name"] });

  return {
    element,
    show(next) {
      figure = next;
      element.style.height = `${figure.layout.height ?? 450}px`;
      return draw();
    },
    close() {
      closed = true;
      resizing.disconnect();
      theming.disconnect();
      Plotly?.purge(plot);
    },
  };
}

/** The rows that a clicked point stands for, as `app.reveal` takes them. */
export function placeOf(point) {
  const [start, end] = point.customdata ?? [milliseconds(point.data.x[point.pointIndex])];
  const time = (value) => (value == null ? null : new Date(value).toISOString());
  return { column: point.data.meta?.column ?? null, start: time(start), end: time(end) };
}
