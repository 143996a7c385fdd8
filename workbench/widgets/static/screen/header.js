// The pipeline's name, its run arguments, the buttons that run it, and the progress bar.

import { createEditor } from "../builder/editor.js";
import { fill, h, svg } from "../core/dom.js";
import { age, prose } from "../core/words.js";
import { createActions } from "./actions.js";
import { createPin } from "./pin.js";
import { createStaleness } from "./staleness.js";

const ISO_DAY = /^\d{4}-\d{2}-\d{2}/;
const PREVIEW_TIPS = {
  pipeline: "Run the pipeline as it is now defined, reusing what is unchanged. Nothing is written.",
  code: "Run the code again as it is now defined. Whatever it writes, it writes again.",
};

export function createHeader(app) {
  const inputs = new Map();
  let shownArguments = null;
  let submitted = null;
  const title = h(".title");
  const fields = h(".arguments");
  const facts = h(".facts");
  const alert = h(".alert", { role: "alert", hidden: true });
  const bar = h(".progress-bar");
  const progress = h(".progress", { role: "progressbar", "aria-label": "Progress", hidden: true }, bar);
  const button = (selector, text, tip, onclick) => h(selector, { type: "button", title: tip, onclick }, text);
  const isCode = app.state.form === "code";
  const preview = button("button.primary", "Preview", PREVIEW_TIPS[isCode ? "code" : "pipeline"], () => run(false));
  const refetch = button("button", "Refetch", "Fetch every source again, then run the pipeline.", () => run(true));
  const cancel = button("button", "Cancel", "Stop this run.", () => {
    preview.focus();
    app.kernel.ask("cancel");
  });

  function say(message) {
    fill(alert, prose(message ?? ""));
    alert.hidden = !message;
  }

  async function run(again, given = {}) {
    for (const [name, text] of Object.entries(given)) inputs.get(name).value = text;
    say(null);
    actions.forget();
    submitted = Object.fromEntries([...inputs].map(([name, input]) => [name, input.value]));
    await app.kernel.ask("preview", { arguments: submitted, refetch: again }).catch((error) => say(error.message));
  }

  /** The arguments as they are typed, if they differ from the run's. */
  function typedArguments() {
    const typed = Object.fromEntries([...inputs].map(([name, input]) => [name, input.value.trim()]));
    return app.state.arguments.some(({ name, text }) => typed[name] !== text.trim()) ? typed : null;
  }

  function field({ name, kind, text }) {
    // Free text beside the picker, since a date may also be an instant or `today_d-7`.
    const input = h("input", {
      type: "text",
      value: text,
      "aria-label": name,
      placeholder: kind === "integer" ? "all" : name,
      size: Math.max(10, text.length + 1),
      spellcheck: "false",
      readonly: !app.state.canRun,
      onkeydown: (event) => event.key === "Enter" && app.state.canRun && run(false),
      oninput() {
        input.size = Math.max(10, input.value.length);
        showProgress();
      },
    });
    inputs.set(name, input);
    return kind === "date" ? h(".date", {}, input, app.state.canRun && datePicker(name, input)) : h("label", {}, `${name} `, input);
  }

  function showState() {
    const state = app.state;
    fill(title, h("b", {}, state.name), state.form && h("span.chip", {}, state.form));
    // What the user has typed stays, unless it was the kernel that chose other arguments.
    const described = JSON.stringify(state.arguments);
    const asSubmitted = inputs.size === state.arguments.length && state.arguments.every(({ name, text }) => submitted?.[name]?.trim() === text.trim());
    if (described !== shownArguments && !asSubmitted) {
      inputs.clear();
      fill(fields, state.arguments.map((argument, position, all) => [
        argument.kind === "date" && all[position - 1]?.kind === "date" && h("span", { "aria-hidden": true }, "→"),
        field(argument),
      ]));
    }
    shownArguments = described;
    say(null);
    pin.show();
    staleness.show();
    preview.hidden = refetch.hidden = pin.button.hidden = Boolean(app.editing.on && !app.editing.groups);
    showProgress();
  }

  function showStaleness() {
    staleness.show();
    if (!app.staleness?.blocked) actions.forget();
    actions.follow();
  }

  function showProgress() {
    const { state, kernel } = app;
    const running = !kernel.gone && app.progress;
    progress.hidden = !running;
    cancel.disabled = !running;
    for (const each of [preview, refetch, ...writers]) each.disabled = kernel.gone || running?.purpose === "write" || Boolean(running && isCode);
    editor.toggle.disabled = kernel.gone;
    const percent = Math.round(100 * (running?.fraction ?? 0));
    progress.setAttribute("aria-valuenow", percent);
    bar.style.width = `${Math.max(percent, 3)}%`;
    const edited = state.traced && typedArguments();
    const notice = [state.notice, edited && "Press Preview to apply"].filter(Boolean).join(". ");
    const parts = running
      ? [running.message || "Starting"]
      : [notice && h("b.is-warning", {}, notice), state.timezone, state.fetchedAt && ["fetched ", age(state.fetchedAt)]];
    fill(facts, parts.filter(Boolean).map((part, position) => [position > 0 && " · ", part]));
  }

  const actions = createActions(app);
  const writers = app.state.actions.map((label) => button("button", `${label}…`, "Do it for real. It says what it will write first.", () => actions.offer(label)));
  const pin = createPin(app);
  const editor = createEditor(app, actions.report);
  const staleness = createStaleness(app, () => run(false), actions.failed);
  const buttons = app.state.canRun ? [preview, !isCode && refetch, ...writers, pin.button, editor.toggle, !isCode && cancel] : [pin.button];
  const row = h(".header-row", {}, title, fields, facts, h(".actions", {}, buttons));
  return { element: h(".header", {}, row, editor.strip, staleness.strip, alert, actions.strip, pin.strip, progress), showState, showProgress, showStaleness, look: staleness.look, stay: staleness.stay, run, typedArguments, actions, editor };
}

function datePicker(name, input) {
  const picker = h("input", {
    type: "date",
    tabindex: -1,
    "aria-hidden": true,
    onchange() {
      input.value = picker.value || input.value;
      input.dispatchEvent(new Event("input"));
    },
  });
  const open = () => {
    picker.value = input.value.match(ISO_DAY)?.[0] ?? "";
    picker.showPicker();
  };
  const icon = svg("svg", { viewBox: "0 0 14 14", width: 14, height: 14, "aria-hidden": true },
    svg("path", { d: "M1.5 2.5h11v10h-11zM1.5 5.5h11M4.5 1v3M9.5 1v3", fill: "none", stroke: "currentColor" }));
  return [picker, h("button.icon", { type: "button", "aria-label": `Pick the ${name} date`, title: `Pick the ${name} date`, onclick: open }, icon)];
}
