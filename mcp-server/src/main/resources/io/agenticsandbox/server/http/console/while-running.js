/** @import { Pane, Sandbox } from "./types.js" */
import { json, pathOf, request } from "./api.js";
import { button, element, fill, notice, problem } from "./dom.js";

/**
 * Guards a pane whose requests would wake the sandbox: it exists only while that runs, and otherwise asks.
 *
 * @param {string} id
 * @param {string} purpose the subject of a sentence
 * @param {AbortSignal} signal
 * @param {(running: AbortSignal) => Pane} make
 * @returns {Pane}
 */
export function whileRunning(id, purpose, signal, make) {
  const holder = element("div", { class: "pane" });
  /** @type {Sandbox["state"] | undefined} */
  let state;
  /** @type {AbortController | undefined} */
  let running;
  let isWanted = false;
  /** @type {Pane | undefined} */
  let inner;

  function ask() {
    const failure = element("div");
    const start = button("Start it", wake, "primary");
    async function wake() {
      start.disabled = true;
      await request(`${pathOf(id)}/start`, { method: "POST" }).catch((error) => fill(failure, problem(error)));
      start.disabled = false;
    }
    return notice("This sandbox is not running", element("p", {}, `${purpose} needs it started.`), start, failure);
  }

  function makeIfWanted() {
    if (isWanted && state === "running" && !running) {
      running = new AbortController();
      inner = make(running.signal);
      fill(holder, inner.element);
    }
  }

  signal.addEventListener("abort", () => running?.abort());
  return {
    element: holder,
    update(sandbox) {
      if (sandbox.state === state) return;
      state = sandbox.state;
      running?.abort();
      running = inner = undefined;
      isWanted = !holder.closest("[hidden]");
      fill(holder, state === "creating" || state === "running" ? notice("Starting…") : ask());
      makeIfWanted();
    },
    add: (entry) => inner?.add?.(entry),
    show() {
      inner?.show?.();
      isWanted = true;
      makeIfWanted();
    },
  };
}

/**
 * A request that is not sent to a stopped sandbox, even if the page has not yet heard of the stop.
 *
 * @param {string} id
 * @param {string} route
 * @param {NonNullable<Parameters<typeof request>[1]>} options
 */
export async function requestIfRunning(id, route, options) {
  await requireRunning(id, options.signal);
  return request(pathOf(id) + route, options);
}

/** @param {string} id @param {AbortSignal} [signal] */
export async function requireRunning(id, signal) {
  /** @type {Sandbox} */
  const sandbox = await json(pathOf(id), { signal });
  if (sandbox.state !== "running") throw new Error("The sandbox is no longer running.");
}
