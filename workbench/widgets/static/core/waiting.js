// Says that an answer is slow to come, since what is on screen meanwhile may be of another step.

import { h } from "./dom.js";

const MILLISECONDS_UNNOTICED = 500;

export function createWaiting() {
  const sign = h("span", { hidden: true }, "Working…");
  const overdue = new Set();

  async function during(answer) {
    const timer = setTimeout(() => {
      overdue.add(answer);
      sign.hidden = false;
    }, MILLISECONDS_UNNOTICED);
    try {
      return await answer;
    } finally {
      clearTimeout(timer);
      overdue.delete(answer);
      sign.hidden = !overdue.size;
    }
  }

  return { element: h(".waiting", {}, sign), during };
}
