// A directed graph that pans, zooms and selects. It is given its geometry, and knows no pipeline.

import { clamp, fill, h, svg, uniqueId } from "../../core/dom.js";
import { repeating } from "../../core/presses.js";
import { markText } from "../../core/words.js";

const LEGIBLE = 0.7;
const READABLE = 0.4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** `onResize` is called when the room has changed enough to be worth a new layout. */
export function createGraph({ label, onSelect, onResize }) {
  const prefix = uniqueId();
  const ruler = h("canvas").getContext("2d");
  const scene = svg("g");
  const canvas = svg("svg", { role: "listbox", tabindex: 0, "aria-label": label, onkeydown, onpointerdown, onpointermove, onpointerup }, scene);
  const element = h(".graph", {}, canvas);
  const percent = h("span.graph-zoom.muted");
  const button = (name, face, onclick) => repeating(h(`button.${face === name ? "" : "icon"}`, { type: "button", "aria-label": name, title: name, onclick }, face));
  const controls = h(".graph-controls", {}, percent,
    button("Zoom out", "−", () => zoom(0.75)), button("Zoom in", "+", () => zoom(1 / 0.75)), button("Fit", "Fit", fit));
  let layout, selected, drag, laidOutFor, family;
  let nodes = new Map();
  let edges = [];
  let view = { x: 0, y: 0, scale: 1 };
  let moved = false;

  const room = () => [element.clientWidth, element.clientHeight];
  const fitted = () => Math.min(1, ...room().map((length, axis) => (length - 8) / layout.size[axis]));

  /** Keeps some of the graph in sight. */
  function look(x, y, scale = view.scale) {
    if (!layout) return;
    [x, y] = [x, y].map((at, axis) => clamp(at, 60 - layout.size[axis] * scale, room()[axis] - 60));
    view = { x, y, scale };
    scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    element.classList.toggle("wb-is-far", scale < READABLE);
    percent.textContent = `${Math.round(scale * 100)}%`;
  }

  /** Centres a node, or the whole, without showing empty space that the graph could fill. */
  function centre(scale, node = null) {
    look(...room().map((length, axis) => {
      const spare = length - layout.size[axis] * scale;
      return node && spare < 0 ? clamp(length / 2 - (node.at[axis] + layout.nodeSize[axis] / 2) * scale, spare, 0) : spare / 2;
    }), scale);
  }

  function fit() {
    moved = true;
    if (layout) centre(fitted());
  }

  function open() {
    if (layout && room()[0]) centre(fitted() < LEGIBLE ? 0.85 : fitted(), nodes.get(selected));
  }

  function zoom(factor, [x, y] = room().map((length) => length / 2)) {
    if (!layout) return;
    moved = true;
    const by = clamp(view.scale * factor, Math.min(fitted(), 0.3), 2.5) / view.scale;
    look(x - (x - view.x) * by, y - (y - view.y) * by, view.scale * by);
  }

  // A plain wheel is left to scroll the notebook. A pinch arrives as a wheel with Ctrl.
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const box = element.getBoundingClientRect();
    zoom(2 ** (-clamp(event.deltaY, -40, 40) / 120), [event.clientX - box.left, event.clientY - box.top]);
  }, { passive: false });

  function onpointerdown(event) {
    if (event.button) return;
    drag = { x: event.clientX, y: event.clientY, view, node: event.target.closest(".wb-graph-node") };
    canvas.setPointerCapture(event.pointerId);
  }

  function onpointermove(event) {
    if (!drag || !canvas.hasPointerCapture(event.pointerId)) return;
    const [x, y] = [event.clientX - drag.x, event.clientY - drag.y];
    if (drag.node && Math.hypot(x, y) < 5) return;
    [drag.node, moved] = [null, true];
    look(drag.view.x + x, drag.view.y + y);
  }

  function onpointerup() {
    if (drag?.node) onSelect(drag.node.dataset.node);
    drag = null;
  }

  /** Left and right follow an arrow; up and down go to the nearest box that way. */
  function neighbour([right, down]) {
    const from = nodes.get(selected);
    if (!from) return nodes.keys().next().value;
    const names = right ? edges.filter((edge) => edge.ends[+(right < 0)] === selected).map((edge) => edge.ends[+(right > 0)])
      : [...nodes.keys()].filter((name) => (nodes.get(name).at[1] - from.at[1]) * down > 0);
    const distance = (name) => Math.hypot(...nodes.get(name).at.map((at, axis) => at - from.at[axis]));
    // Holding the key should run the length of the graph, not stop at the first dead end.
    const ends = (name) => right > 0 && !edges.some((edge) => edge.ends[0] === name);
    return names.sort((a, b) => Number(ends(a)) - Number(ends(b)) || distance(a) - distance(b))[0];
  }

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS[event.key];
    const factor = { "+": 1 / 0.75, "=": 1 / 0.75, "-": 0.75 }[event.key];
    if (arrow && event.shiftKey) {
      moved = true;
      look(view.x - 80 * arrow[0], view.y - 80 * arrow[1]);
    } else if (arrow) {
      const name = neighbour(arrow);
      if (name !== undefined) onSelect(name);
    } else if (factor) zoom(factor);
    else if (event.key === "0") fit();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** Draws `{ size, nodeSize, nodes: [name, x, y], edges: [from, to, path, x, y] }`, if it is new. */
  function setLayout(given) {
    laidOutFor = room();
    if (JSON.stringify(given) === JSON.stringify(layout)) return;
    [layout, moved, family] = [given, false, getComputedStyle(element).fontFamily];
    edges = given.edges.map(([from, to, d, x, y]) => ({
      ends: [from, to],
      element: svg("g.graph-edge", {}, svg("path", { d }), svg("polygon", { points: `${x},${y} ${x - 7},${y - 3.5} ${x - 7},${y + 3.5}` })),
    }));
    nodes = new Map(given.nodes.map(([name, x, y], position) => [name, {
      at: [x, y],
      element: svg("g.graph-node", { role: "option", id: `${prefix}-${position}`, "data-node": name, transform: `translate(${x} ${y})` }),
    }]));
    fill(scene, svg("g", { "aria-hidden": true }, edges.map((edge) => edge.element)), [...nodes.values()].map((node) => node.element));
    open();
  }

  /** SVG text has no ellipsis. The middle goes, since names often differ only at their ends. */
  function shorten(text, font, width) {
    ruler.font = `${font} ${family}`;
    const letters = [...text];
    for (let half = Math.min(30, letters.length >> 1); half && ruler.measureText(text).width > width; half--) {
      text = `${letters.slice(0, half).join("")}…${letters.slice(-half).join("")}`;
    }
    return text;
  }

  /** `describe` gives a node's `{ mark, title, tag, detail, hint, looks }`; `looksOf` an edge's looks. */
  function paint(describe, looksOf) {
    if (!layout) return;
    const [width, height] = layout.nodeSize;
    for (const [name, node] of nodes) {
      const said = describe(name);
      if (node.said === JSON.stringify(said)) continue;
      node.said = JSON.stringify(said);
      node.element.setAttribute("aria-label", said.hint);
      Object.assign(node.element.dataset, { looks: said.looks, mark: said.mark });
      fill(node.element, svg("title", {}, said.hint),
        svg("rect.graph-ring", { x: -3, y: -3, width: width + 6, height: height + 6, rx: 8 }),
        svg("rect.graph-box", { width, height, rx: 5 }),
        svg(`text.mark.is-${said.mark}`, { x: 8, y: 17 }, markText(said.mark)),
        svg("text.graph-title", { x: 24, y: 17 }, shorten(said.title, "13px", width - 29)),
        said.tag && svg("text.graph-tag", { x: width - 7, y: 3, "text-anchor": "end" }, shorten(said.tag, "9px", width - 20)),
        svg("text.graph-detail", { x: 8, y: 32 }, shorten(said.detail, "11px", width - 12)));
    }
    for (const edge of edges) edge.element.dataset.looks = looksOf(...edge.ends);
    raiseEdges();
  }

  /** Edges share stretches, so those that stand out are drawn last. */
  function raiseEdges() {
    for (const { element: edge } of edges) if (edge.matches(".wb-is-near:not([data-looks='dim']), [data-looks*='stream']")) edge.parentNode.append(edge);
  }

  /** Marks a node, and brings it into sight if it is newly chosen. `closeUp` also makes it legible. */
  function select(name, closeUp = false) {
    const [node, changed] = [nodes.get(name), name !== selected];
    selected = name;
    if (!node) return;
    for (const other of nodes.values()) other.element.setAttribute("aria-selected", other === node);
    for (const edge of edges) edge.element.classList.toggle("wb-is-near", edge.ends.includes(name));
    raiseEdges();
    canvas.setAttribute("aria-activedescendant", node.element.id);
    const hidden = [view.x, view.y].some((shift, axis) => {
      const start = shift + node.at[axis] * view.scale;
      return start < 0 || start + layout.nodeSize[axis] * view.scale > room()[axis];
    });
    if (closeUp) centre(view.scale < LEGIBLE ? 1 : view.scale, node);
    else if (changed && hidden) centre(view.scale, node);
  }

  const watcher = new ResizeObserver(() => {
    if (!layout || !room()[0]) return;
    if (!moved) open();
    if (room().some((length, axis) => Math.abs(length - laidOutFor[axis]) > 80)) onResize();
  });
  watcher.observe(element);

  return { element, controls, room, setLayout, paint, select, close: () => watcher.disconnect() };
}
