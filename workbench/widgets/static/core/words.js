// Numbers, times and levels as they are shown.

import { h } from "./dom.js";

export const number = (value) => value.toLocaleString("en-US");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function elapsed(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  return seconds < 60 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

function ago(epochSeconds) {
  const minutes = Math.floor((Date.now() / 1000 - epochSeconds) / 60);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

/** An age that `refreshAges` keeps current. */
export function age(epochSeconds) {
  const stamp = new Date(epochSeconds * 1000).toISOString();
  return h("time", { datetime: stamp, title: `${stamp.slice(0, 19).replace("T", " ")} UTC` }, ago(epochSeconds));
}

export function refreshAges(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = ago(Date.parse(time.dateTime) / 1000);
}

// Each has a shape of its own, so that none is told apart by colour alone.
const MARKS = {
  ok: ["✓", "ok"],
  reused: ["✓", "reused"],
  warning: ["!", "warning"],
  error: ["✕", "error"],
  failed: ["✕", "failed"],
  skipped: ["–", "not run"],
  pending: ["○", "not run yet"],
  running: ["◐", "running"],
  setting: ["·", "a setting"],
  off: ["–", "switched off"],
  info: ["·", "information"],
};

export const markText = (kind) => MARKS[kind][0];

export function mark(kind) {
  const [shape, label] = MARKS[kind];
  return h(`span.mark.is-${kind}`, { role: "img", "aria-label": label, title: label }, shape);
}

/** A step's mark: its findings and warnings outrank its success. */
export function markOf(step) {
  return step.status === "ok" || step.status === "reused" ? (step.level ?? step.status) : step.status;
}

/** Our messages put code in backticks. Around a name such as price_d-1 they are syntax, and stay. */
export const prose = (message) => message.split(/`([\w.=]+|\w+=[^`\n]+|w(?:b\.|orkbench[ .])[^`\n]+)`/).map((part, position) => (position % 2 ? h("code", {}, part) : part));

/** A request's error as a line of text, which a screen reader announces. */
export const errorLine = (error) => [mark("error"), h("span", { role: "alert" }, prose(error.message))];

/** The same, in place of all that a panel would show. */
export const errorPage = (error) => h(".nothing", { role: "alert" }, prose(error.message));

/** A step's status in the run under way. Only a preview is sure to reach every step. */
export function liveStatus({ progress }, name) {
  if (!progress) return null;
  return progress.statuses[name] ?? (["preview", "refetch"].includes(progress.purpose) ? "pending" : null);
}
