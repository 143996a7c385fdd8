// Requests to the kernel and their replies.

import { uniqueId } from "./dom.js";

export const gunzip = (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));

export const GONE = "The kernel that showed this view has stopped. Run the view's cell again.";

// These read every partition or column, which may take seconds, so the kernel goes on meanwhile.
const IN_BACKGROUND = ["describe", "quality.sections", "partitions.board", "partitions.summaries"];

/** `onGone` is called once the kernel has been restarted or shut down. */
export function connect(model, onGone = () => {}) {
  // Every view of a widget hears every reply, so each one marks its own requests.
  const prefix = uniqueId();
  const waiting = new Map();
  let sent = 0;
  let embedded = null;

  function receive(reply, buffers) {
    const request = waiting.get(reply?.id);
    if (!request) return;
    waiting.delete(reply.id);
    if ("error" in reply) request.reject(new Error(reply.error));
    else if (reply.packed) request.resolve(gunzip(buffers[0]).json());
    else request.resolve(buffers?.length ? { ...JSON.parse(reply.json), buffer: buffers[0] } : JSON.parse(reply.json));
  }

  function end() {
    if (connection.gone) return;
    connection.gone = true;
    for (const request of waiting.values()) request.reject(new Error(GONE));
    waiting.clear();
    onGone();
  }

  /** Does something that sends a message, unless there is no one to hear it. */
  function attempt(send) {
    try {
      if (!connection.gone) send();
    } catch {
      end();
    }
  }

  // Only Jupyter's own front ends have this. Elsewhere, the first message that fails tells.
  const status = model.widget_manager?.kernel?.statusChanged;
  const onStatus = (_, now) => ["starting", "restarting", "autorestarting", "dead"].includes(now) && end();
  status?.connect(onStatus);
  model.on("msg:custom", receive);
  const connection = {
    gone: false,
    save: () => attempt(() => model.save_changes()),
    ask(method, params = {}) {
      const id = `${prefix}-${sent++}`;
      return new Promise((resolve, reject) => {
        if (connection.gone) return reject(new Error(GONE));
        waiting.set(id, { resolve, reject });
        attempt(() => model.send({ id, method, params, background: IN_BACKGROUND.includes(method) }));
      });
    },
    /** Draws the widget of this id in `element`, in place of the last one. Null draws none. */
    async embed(id, element) {
      embedded?.abort();
      const { signal } = (embedded = new AbortController());
      const el = document.createElement("div");
      element.replaceChildren(...(id ? [el] : []));
      if (id) await (await model.host.getWidget(`anywidget:${id}`)).render({ el, signal });
    },
    close() {
      embedded?.abort();
      status?.disconnect(onStatus);
      model.off("msg:custom", receive);
      waiting.clear();
    },
  };
  return connection;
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
