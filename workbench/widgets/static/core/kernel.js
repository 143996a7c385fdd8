// Requests to the kernel and their replies.

import { uniqueId } from "./dom.js";
import { createWaiting } from "./waiting.js";

export const gunzip = (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));

export const GONE = "The kernel that showed this view has stopped. Run the view's cell again.";

// Nobody waits for these, or a figure says so itself.
const UNSEEN = ["look", "static", "ping", "plotly"];

export class Cancelled extends Error {}

/** `onGone` is called once the kernel has been restarted or shut down. */
export function connect(model, onGone = () => {}) {
  // Every view of a widget hears every reply, so each one marks its own requests.
  const prefix = uniqueId();
  const pending = new Map();
  const waiting = createWaiting();
  let sent = 0;
  let embedded = null;

  function receive(reply, buffers) {
    const request = pending.get(reply?.id);
    if (!request) return;
    if (reply.progress) request.progressed(reply.progress);
    else if (reply.cancelled) request.reject(new Cancelled("Cancelled."));
    else if ("error" in reply) request.reject(new Error(reply.error));
    else if (reply.packed) request.resolve(gunzip(buffers[0]).json());
    else request.resolve(buffers?.length ? { ...JSON.parse(reply.json), buffer: buffers[0] } : JSON.parse(reply.json));
  }

  function end() {
    if (connection.gone) return;
    connection.gone = true;
    for (const request of pending.values()) request.reject(new Error(GONE));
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

  /** Once `unwanted()`, a question that is slow is cancelled, and gives null. */
  function ask(method, params = {}, unwanted = () => false) {
    if (connection.gone) return Promise.reject(new Error(GONE));
    const id = `${prefix}-${sent++}`;
    const { promise, resolve, reject } = Promise.withResolvers();
    const wait = UNSEEN.includes(method) ? null : waiting.begin(method, cancel);
    let kind = null;

    function cancel() {
      // The kernel reads no message while it runs plain code.
      if (kind === "in place") return model.widget_manager.kernel.interrupt();
      attempt(() => model.send({ cancel: id }));
      // Only the kernel knows whether a command was stopped in time.
      if (kind === "question") reject(new Cancelled("Cancelled."));
    }

    function progressed(progress) {
      kind = progress.kind;
      wait?.progressed(progress);
      if (kind !== "question" || !unwanted()) return;
      resolve(null);
      cancel();
    }

    const forget = () => [pending.delete(id), wait?.end()];
    pending.set(id, { resolve, reject, progressed, forget });
    attempt(() => model.send({ id, method, params }));
    return promise.finally(forget);
  }

  // Only Jupyter's own front ends have this. Elsewhere, the first message that fails tells.
  const status = model.widget_manager?.kernel?.statusChanged;
  const onStatus = (_, now) => ["starting", "restarting", "autorestarting", "dead"].includes(now) && end();
  status?.connect(onStatus);
  model.on("msg:custom", receive);
  const connection = {
    gone: false,
    save: () => attempt(() => model.save_changes()),
    ask,
    /** Where slow requests show. Each view puts it on its page. */
    waiting: waiting.element,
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
      for (const request of pending.values()) request.forget();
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
