// Requests to the kernel and their replies.

import { uniqueId } from "./dom.js";

export const gunzip = (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));

export function connect(model) {
  // Every view of a widget hears every reply, so each one marks its own requests.
  const prefix = uniqueId();
  const waiting = new Map();
  let sent = 0;

  function receive(reply, buffers) {
    const request = waiting.get(reply?.id);
    if (!request) return;
    waiting.delete(reply.id);
    if ("error" in reply) request.reject(new Error(reply.error));
    else if (reply.packed) request.resolve(gunzip(buffers[0]).json());
    else request.resolve(buffers?.length ? { ...JSON.parse(reply.json), buffer: buffers[0] } : JSON.parse(reply.json));
  }

  model.on("msg:custom", receive);
  return {
    ask(method, params = {}) {
      const id = `${prefix}-${sent++}`;
      return new Promise((resolve, reject) => {
        waiting.set(id, { resolve, reject });
        model.send({ id, method, params });
      });
    },
    close() {
      model.off("msg:custom", receive);
      waiting.clear();
    },
  };
}

/**
 * Runs `task` with at most one call under way. Calls made meanwhile collapse into one more,
 * so holding down a key never queues work in the kernel.
 */
export function oneAtATime(task, onError) {
  let running = false;
  let again = false;
  return async function request() {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      try {
        await task(() => again);
      } catch (error) {
        if (!again) onError(error);
      }
    }
    running = false;
  };
}

/** As `oneAtATime`, resting after each call, so that a long run is not slowed by looks at it. */
export const unhurried = (task) => oneAtATime(async () => {
  const began = Date.now();
  await task();
  await new Promise((resolve) => setTimeout(resolve, Math.max(500, 2 * (Date.now() - began))));
}, console.error);
