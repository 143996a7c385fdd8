// Building elements. Text only ever goes in as text nodes, so data cannot become markup.

import { oncePerAnswer } from "./presses.js";

/**
 * The element that a selector such as "button.primary" makes, given the elements by tag.
 * @template {string} Selector
 * @template Tags, Otherwise
 * @typedef {(Selector extends `${infer Tag}.${string}` ? Tag : Selector) extends infer Name extends keyof Tags
 *   ? Tags[Name] : Otherwise} Made
 */

/**
 * `h("button.primary", { onclick }, "Go")`. Children that are null or false are left out.
 * @template {string} Selector
 * @param {Selector} selector
 * @returns {Made<Selector, HTMLElementTagNameMap & { "": HTMLDivElement }, HTMLElement>}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  return dress(element, classes, attributes, children);
}

/**
 * @template {string} Selector
 * @param {Selector} selector
 * @returns {Made<Selector, SVGElementTagNameMap, SVGElement>}
 */
export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return dress(element, classes, attributes, children);
}

function dress(element, classes, attributes, children) {
  for (const name of classes.filter(Boolean)) element.classList.add(`wb-${name}`);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick" && element.localName === "button") element.addEventListener("click", oncePerAnswer(value));
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value === true) element.setAttribute(name, name.startsWith("aria-") ? "true" : "");
    else if (value === false && name.startsWith("aria-")) element.setAttribute(name, "false");
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} element
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(3).filter((child) => child != null && child !== false));
  return element;
}

export function focusWithin(element, selector = "input, select", position = 0) {
  element.querySelectorAll(selector)[position]?.focus({ preventScroll: true });
}

/** `crypto.randomUUID` is missing when Jupyter is served over plain HTTP. */
export function uniqueId() {
  return `wb-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
}

export function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

/** Where an arrow, Home or End key leads in a list of this length; undefined for any other key. */
export function stepThrough(key, position, length, [back, forward]) {
  const targets = { [back]: position - 1, [forward]: position + 1, Home: 0, End: length - 1 };
  return key in targets ? clamp(targets[key], 0, length - 1) : undefined;
}
