// Says that an answer is slow to come, how far it is, and offers to cancel it.

import { fill, h } from "./dom.js";

const MILLISECONDS_UNNOTICED = 500;

// By a request's whole name, or else by the part before its dot.
const DOING = {
  badges: "Finding what changed",
  chart: "Drawing the chart",
  comparison: "Comparing the runs",
  data: "Reading the rows",
  "data.changes": "Finding what changed",
  "data.conditions": "Explaining the cell",
  "data.copy": "Copying",
  "data.download": "Preparing the file",
  "data.explain": "Explaining the cell",
  "data.fixture": "Saving the fixture",
  "data.follow": "Following the row",
  "data.profiles": "Drawing the histograms",
  describe: "Working out what it would do",
  fixtures: "Running the cases",
  lineage: "Following the links",
  lookahead: "Looking for leaks",
  partitions: "Reading what is stored",
  preview: "Previewing",
  quality: "Checking the quality",
  "quality.filled": "Counting filled outages",
  reload: "Reloading",
};

export function createWaiting() {
  // What is on screen meanwhile may be of another step.
  const queued = h(".wait", { hidden: true }, "Working…");
  const list = h(".waits", { "aria-live": "polite" }, queued);
  const overdue = new Set();
  const showQueued = () => (queued.hidden = [...overdue].every((each) => each.progress));

  /** `cancel` is offered once the kernel has begun, which it says by a first `progressed`. */
  function begin(method, cancel) {
    const began = performance.now();
    const wait = { progress: null };
    let line = null;
    let timer = setTimeout(tick, MILLISECONDS_UNNOTICED);

    function createLine() {
      const doing = DOING[method] ?? DOING[method.split(".")[0]] ?? "Working";
      const onclick = () => {
        [button.disabled, button.textContent] = [true, "Stopping…"];
        cancel();
      };
      const button = h("button", { type: "button", "aria-label": `Cancel: ${doing}`, onclick }, "Cancel");
      // The seconds are not read aloud.
      const [detail, bar] = [h("span.muted", { "aria-live": "off" }), h(".progress-bar")];
      const meter = h(".progress", { role: "progressbar", "aria-label": doing }, bar);
      return { detail, bar, meter, element: list.appendChild(h(".wait", {}, h("span", {}, doing), detail, button, meter)) };
    }

    function draw() {
      showQueued();
      if (!wait.progress) return;
      line ??= createLine();
      const { fraction = null, message } = wait.progress;
      const seconds = Math.floor((performance.now() - began) / 1000);
      fill(line.detail, [message, seconds && `${seconds} s`].filter(Boolean).join(" · "));
      line.meter.hidden = fraction === null;
      line.meter.ariaValueNow = String(Math.round(100 * fraction));
      line.bar.style.width = `${line.meter.ariaValueNow}%`;
    }

    function tick() {
      overdue.add(wait);
      draw();
      timer = setTimeout(tick, MILLISECONDS_UNNOTICED);
    }

    return {
      progressed(progress) {
        wait.progress = progress;
        if (overdue.has(wait)) draw();
      },
      end() {
        clearTimeout(timer);
        overdue.delete(wait);
        line?.element.remove();
        showQueued();
      },
    };
  }

  return { element: h(".waiting", {}, list), begin };
}
