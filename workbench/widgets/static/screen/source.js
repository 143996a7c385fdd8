// The user's source, with the selected step's text highlighted and each line's effect in the margin.

import { fill, h } from "../core/dom.js";
import { oneAtATime } from "../core/kernel.js";
import { tokensOf } from "../core/python.js";
import { errorPage, mark, markOf, number } from "../core/words.js";

const BADGES_IN_A_MARGIN = 2;

/** `onKey` moves through the steps, as in the rail. */
export function createSource(app, onKey) {
  const element = h(".listing", { tabindex: 0, role: "group", "aria-label": "Source", hidden: true, onkeydown: onKey });
  /** The run and the owner whose code is drawn. */
  let drawn = "";
  /** Each stretch of code that is a step, with its steps: several, in a loop or a helper. */
  let sites = [];
  let lines = [];

  /** The asset or transformer whose code a step is in; "" for the run's own code. */
  const ownerOf = (name) => app.around(name).findLast((outer) => !app.entryOf(outer).code) ?? "";
  const stepsOf = (owner) => app.state.steps.filter((step) => step.code && ownerOf(step.name) === owner);

  function ownerToShow() {
    const owners = [!app.entry.code && app.unfolded.has(app.step) ? app.step : null, ownerOf(app.step)];
    return owners.find((owner) => owner !== null && stepsOf(owner).length > 0) ?? null;
  }

  function findSites(owner) {
    const found = new Map();
    for (const step of stepsOf(owner)) {
      const [file, ...span] = step.code;
      if (!found.has(`${step.code}`)) found.set(`${step.code}`, { file, span, steps: [] });
      found.get(`${step.code}`).steps.push(step);
    }
    // The longest first, so that a call inside another claims its own text.
    const size = ({ span: [line, start, endLine, end] }) => (endLine - line) * 1e6 + end - start;
    return [...found.values()].sort((a, b) => size(b) - size(a));
  }

  /** The characters of one line that a site covers. */
  function covered({ span: [first, start, last, end] }, line, characters) {
    const indent = Math.max(0, characters.findIndex((character) => character.trim()));
    return [line === first ? start : indent, line === last ? end : characters.length];
  }

  function drawLine(file, line, text) {
    const characters = [...text];
    const here = sites.filter((site) => site.file === file && site.span[0] <= line && line <= site.span[2]);
    const owners = characters.map(() => null);
    const kinds = tokensOf(text).flatMap(([kind, token]) => [...token].map(() => kind));
    for (const site of here) owners.fill(site, ...covered(site, line, characters));
    const starts = characters.map((_, at) => at).filter((at) => !at || owners[at] !== owners[at - 1] || kinds[at] !== kinds[at - 1]);
    const pieces = starts.map((start, at) => {
      const piece = h(`span.is-${kinds[start]}`, { "data-site": owners[start] && sites.indexOf(owners[start]) }, characters.slice(start, starts[at + 1]).join(""));
      return { start, piece };
    });
    const own = here.filter((site) => site.span[0] === line).sort((a, b) => a.span[3] - b.span[3]);
    const margin = h(".margin");
    const code = h("code", {}, pieces.map(({ piece }) => piece));
    code.style.setProperty("--wb-indent", `${text.length - text.trimStart().length + 2}ch`);
    function onclick({ target }) {
      const site = sites[target.dataset.site] ?? own.at(-1) ?? here.at(-1);
      if (site && getSelection().isCollapsed) app.select(nearest(site).name);
    }
    const row = h(`.line.${here.length ? "has-step" : ""}`, { "data-line": line, onclick }, h(".line-number", {}, line), code, margin);
    lines.push({ line, characters, here, own, pieces, margin, row });
    return row;
  }

  function draw(owner, excerpts) {
    [sites, lines] = [findSites(owner), []];
    fill(element, excerpts.map(([file, title, numbered]) => h("div", {},
      h(".group", {}, title),
      numbered.map(([line, text], at) => [at > 0 && line > numbered[at - 1][0] + 1 && h(".line-gap"), drawLine(file, line, text)]))));
  }

  /** Of a site's steps, the one in the selected step's own turn of the loop. */
  function nearest(site) {
    const distance = (step) => Math.abs(step.order - app.entry.order);
    return site.steps.reduce((best, step) => (distance(step) < distance(best) ? step : best));
  }

  function showMargin({ own, margin }) {
    const steps = own.map(nearest);
    const trouble = ["failed", "error", "warning"].find((level) => steps.some((step) => markOf(step) === level));
    const all = steps.flatMap((step) => app.badges.of(step.name) ?? (step.compared || step.status !== "ok" ? [] : [["shape", step.outcome]]));
    // A difference from the pinned run passes through every step on the line.
    const effects = all.filter(([kind, text], at) => kind !== "changed" || all.findIndex((other) => other[1] === text) === at);
    // What happened to the rows matters most, and the rail has the rest.
    const ofRows = effects.filter(([, text]) => /\brows?\b/.test(text));
    const badges = (ofRows.length ? ofRows : effects).filter(([kind]) => kind !== "none");
    const repeats = own[0].steps.length;
    const turn = repeats > 1 && `${number(own[0].steps.indexOf(steps[0]) + 1)} of ${number(repeats)}:`;
    margin.title = effects.map(([, text]) => text).join(", ");
    fill(margin, trouble && mark(trouble), turn && h("span", {}, turn),
      badges.slice(0, BADGES_IN_A_MARGIN).map(([kind, text]) => h(`span.badge.is-${kind}`, {}, text)), badges.length > BADGES_IN_A_MARGIN && "…");
  }

  function highlight() {
    const chosen = sites.find((site) => site.steps.includes(app.entry));
    for (const { line, characters, here, pieces, row } of lines) {
      const [start, end] = here.includes(chosen) ? covered(chosen, line, characters) : [0, 0];
      row.classList.toggle("wb-current", here.includes(chosen));
      for (const each of pieces) each.piece.classList.toggle("wb-current", start <= each.start && each.start < end);
    }
    const withSteps = lines.filter(({ own }) => own.length);
    withSteps.forEach(showMargin);
    const arrived = (name) => withSteps.filter(({ own }) => own.some((site) => site.steps.includes(app.entryOf(name)))).forEach(showMargin);
    app.badges.want("source", sites.map((site) => nearest(site).name), arrived);
    const current = lines.filter(({ here }) => here.includes(chosen));
    if (!current.length) return;
    // `scrollIntoView` would scroll the notebook as well.
    const lowest = current.at(-1).row.offsetTop + current.at(-1).row.offsetHeight - element.clientHeight + 24;
    element.scrollTop = Math.min(Math.max(lowest, element.scrollTop), current[0].row.offsetTop - 44);
  }

  const show = oneAtATime(async (superseded) => {
    const owner = app.entry && !app.editing.on ? ownerToShow() : null;
    const wanted = `${app.state.run} ${owner}`;
    if (owner !== null && wanted !== drawn) {
      const excerpts = owner ? await app.ask("source", { owner }) : app.state.firstPaint.source;
      if (!excerpts || superseded()) return;
      draw(owner, excerpts);
      drawn = wanted;
    }
    element.hidden = owner === null;
    element.closest(".wb-body").classList.toggle("wb-with-source", owner !== null);
    element.dataset.owner = owner;
    if (owner !== null) highlight();
  }, (error) => fill(element, errorPage(error)));

  return { element, show };
}
