// What can be done with one past run: run today's code on its inputs, compare it, or make a test of it.

import { fill, h } from "../core/dom.js";
import { mark, number, prose } from "../core/words.js";

export const STATUS_MARKS = { ok: "ok", failed: "failed", cancelled: "skipped", unfinished: "running" };

export const localTime = (epochSeconds) => new Date(epochSeconds * 1000).toLocaleString("sv-SE", { dateStyle: "short", timeStyle: "short" });

const label = (run) => [localTime(run.began), run.covers, run.status].filter(Boolean).join(" · ");

export function createOpenedRun(kernel) {
  let run = null;
  let latest = 0;
  const bar = h(".toolbar.shaded", { hidden: true });
  const strip = h(".strip", { role: "status", hidden: true });
  const beneath = h(".beneath");
  const button = (selector, text, onclick) => h(selector, { type: "button", onclick }, text);
  const close = () => (strip.hidden = true);
  const again = (text) => button("button", text, () => open(run.id, run.window));

  function say(...content) {
    fill(strip, content).hidden = false;
  }

  const report = (kind, text, ending = button("button", "Close", close)) => say(mark(kind), h(".strip-text", {}, prose(text)), ending);
  const failed = (error) => report("error", error.message);

  /** Only the latest request is answered on screen. */
  async function ask(method, params, doing, then) {
    const asked = ++latest;
    if (doing) say(mark("running"), h(".strip-text", {}, doing));
    try {
      const reply = await kernel.ask(method, params);
      if (asked !== latest) return;
      if ("widget" in reply) await kernel.embed(reply.widget, beneath);
      then(reply);
    } catch (error) {
      if (asked === latest) failed(error);
    }
  }

  const open = (id, window = null) => ask("open", { id, window }, "Opening…", (reply) => {
    run = reply;
    close();
    showBar();
    if (!run.widget) report("info", run.status === "unfinished" ? "It is still going, or was killed before it noted any step." : "It had nothing to run.");
  });

  function showBar() {
    const choose = (name, options, onchange) => h("select", { "aria-label": name, onchange: (event) => onchange(event.target.value) }, options);
    const partitions = run.windows.length > 0 && choose("Partition", [["", false], ...run.windows].map(([window, bad]) =>
      h("option", { value: window, selected: window === run.window }, window ? `${window}${bad ? " (failed)" : ""}` : "All partitions")), (window) => open(run.id, window));
    const others = run.others.length > 0 && choose("Compare with", [h("option", { value: "" }, "Compare with…"), run.others.map((other) =>
      h("option", { value: other.id }, label(other)))], (id) => [compare(run.others.find((other) => other.id === id)), (others.selectedIndex = 0)]);
    fill(bar, mark(STATUS_MARKS[run.status]), h("b", {}, run.name), partitions || run.covers, h("span.muted", {}, localTime(run.began)),
      h(".actions", {}, run.traceback && button("button", "Traceback", showTraceback), others, button("button", "Run today's code…", offerReplay), button("button", "Save as fixture…", offerFixture))).hidden = false;
  }

  const showTraceback = () => say(h("pre.traceback", { tabindex: 0 }, run.traceback), button("button", "Close", close));

  const offerReplay = () => ask("describe", {}, null, ({ replay }) => say(mark("info"), h(".strip-text", {}, prose(replay)),
    button("button.primary", "Run", () => ask("replay", {}, "Running…", ({ ok, text }) => report(ok ? "ok" : "error", text, again("Back to the past run")))),
    button("button", "Not now", close)));

  const offerFixture = () => ask("describe", {}, null, ({ row, folder }) => {
    const save = (place) => ask("fixture", { folder: place }, "Saving…", ({ text }) => report("ok", text));
    const input = h("input", { type: "text", value: folder, "aria-label": "Folder", size: Math.min(44, folder.length + 2), spellcheck: "false" });
    const one = row === null ? "" : `Row ${number(row)} can become a case among its pipeline's fixtures, or all the kept inputs can go to a new folder. `;
    say(h(".strip-text", {}, `${one || "The kept inputs go to a new folder. "}Today's code is run on what is saved.`),
      row !== null && button("button.primary", "Save the row", () => save(null)),
      input, button(row === null ? "button.primary" : "button", "Save the inputs", () => save(input.value)), button("button", "Not now", close));
  });

  function compare(other) {
    return ask("compare", { id: other.id }, "Comparing…", ({ steps, marked }) => say(h(".strip-text", {},
      h("table.table", {}, h("tr", {}, ["Step", "This run", label(other)].map((title) => h("th", {}, title))), steps.map((cells) => h("tr", {}, cells.map((text) => h("td", {}, text))))),
      !marked && h(".muted", {}, prose('No table was kept by both, so cells are not compared. `record="all"` keeps every table.'))), again("Close")));
  }

  return { element: h("div", {}, bar, kernel.waiting, strip), beneath, open, failed };
}
