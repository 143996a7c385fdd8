// What each step changed, in a few words. It takes a diff, so it is asked for after the first paint.

import { Cancelled, oneAtATime } from "../core/kernel.js";

export function createBadges(app) {
  /** For each part of the view: the steps that it shows, and what to call as their badges arrive. */
  const wishes = new Map();
  let found = new Map();
  let run = null;

  function known() {
    if (run !== app.state.run) [found, run] = [new Map(), app.state.run];
    return found;
  }

  // One step at a time, so that the grid's requests are answered in between.
  const load = oneAtATime(async (superseded) => {
    if (!app.state.traced || app.state.unfinished) return;
    for (const name of [...wishes.values()].flatMap((wish) => wish.names)) {
      if (superseded() || app.closed) return;
      const step = app.entryOf(name);
      if (!step || known().has(name) || !(step.compared || app.state.comparing)) continue;
      const badges = await app.ask("badges", { step: name }).catch((error) => error);
      if (badges instanceof Cancelled) return;
      if (!Array.isArray(badges)) continue;
      known().set(name, badges);
      for (const wish of wishes.values()) if (wish.names.includes(name)) wish.arrived(name);
    }
  }, console.error);

  return {
    of: (name) => known().get(name),
    want(part, names, arrived) {
      wishes.set(part, { names, arrived });
      load();
    },
  };
}
