// When inputs are known, on one axis around the decision.

import { h } from "../../core/dom.js";

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const TICKS = [DAY, 7 * DAY, HOUR, 6 * HOUR, 2 * DAY, 30 * DAY, 365 * DAY, 15 * MINUTE, MINUTE];
const TICK_ROOM = 13;
const MARGIN = 5;

function tickLabel(seconds) {
  const length = Math.abs(seconds);
  const text = length >= DAY ? `${length / DAY} d` : length >= HOUR ? `${length / HOUR} h` : `${length / MINUTE} min`;
  return `${seconds < 0 ? "−" : "+"}${text}`;
}

/** Each of `inputs` has the first and the last time at which it is known, in seconds from the decision. */
export function timeLine(inputs) {
  const times = inputs.flatMap(({ seconds }) => seconds);
  // Linear near the decision and logarithmic far from it, so that an hour shows beside a week.
  const unit = Math.min(6 * HOUR, Math.max(MINUTE, ...times.map(Math.abs)) / 4);
  const scaled = (seconds) => Math.asinh(seconds / unit);
  const [low, high] = [Math.min(-1, ...times.map(scaled)), Math.max(1, ...times.map(scaled))];
  const percent = (seconds) => MARGIN + ((100 - 2 * MARGIN) * (scaled(seconds) - low)) / (high - low);
  const at = (seconds) => ({ left: `${percent(seconds)}%` });

  const ticks = [0];
  for (const tick of TICKS.flatMap((length) => [-length, length])) {
    const isFree = ticks.every((other) => Math.abs(percent(other) - percent(tick)) >= TICK_ROOM * (other ? 1 : 1.3));
    if (isFree && Math.abs(percent(tick) - 50) <= 51 - MARGIN) ticks.push(tick);
  }
  const bar = (kind, from, to) => h(`i.${kind}`, {
    // A bar has a least width, which must not take it across the decision.
    style: { ...(to > 0 ? at(from) : { right: `${100 - percent(to)}%` }), width: `${percent(to) - percent(from)}%` },
  });

  return {
    axis: () => h(".lane", {}, h("span", {}, "Input"), h(".track", {}, ticks.map((tick) => h(tick ? "span.muted" : "span", { style: at(tick) }, tick ? tickLabel(tick) : "decision")))),
    lane({ name, known, seconds: [from, to], said }) {
      const title = `${name} (${known || "end of its interval"}) is known ${said}`;
      return h(".lane", { title }, h("span", {}, name), h(".track", { role: "img", "aria-label": title },
        ticks.map((tick) => h(tick ? "u" : "u.decision", { style: at(tick) })),
        from <= 0 && bar("in-time", from, Math.min(to, 0)),
        to > 0 && bar("too-late", Math.max(from, 0), to)));
    },
  };
}
