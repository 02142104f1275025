// @ts-check
// The timers and I/O that a cell has started and that have not finished.
"use strict";

const { setTimeout: startTimer, clearTimeout: cancelTimer, setImmediate: nextTurn } = globalThis;
const POLL_MILLISECONDS = 1;
// These resources wait for clients, and never finish.
const SERVERS = /ServerWrap$|^(FSEvent|UDP|StatWatcher)/;

/** @type {Pending | undefined} */
let newest;
/** @type {import("node:net").Socket} The one thing that keeps an idle runner alive. */
let requests;
let idleCount = 0;

// The Immediate that is running counts too.
const countResources = () => process.getActiveResourcesInfo().filter((kind) => kind !== "Immediate").length;
const resources = () => process.getActiveResourcesInfo().filter((kind) => !SERVERS.test(kind));

/**
 * Work in Node's thread pool, such as zlib's, is in no list. Only an empty event loop shows that it has ended.
 * @param {number} milliseconds @returns {Promise<boolean>}
 */
function loopEmpties(milliseconds) {
  return new Promise((resolve) => {
    const end = (/** @type {boolean} */ isEmpty) => {
      requests.ref();
      cancelTimer(timer);
      process.off("beforeExit", onEmpty);
      nextTurn(resolve, isEmpty);
    };
    const onEmpty = () => end(true);
    // On a busy machine the timer can expire in the loop's last turn, so only a further turn shows that work is left.
    const expire = () => {
      nextTurn(end, false).unref();
      timer = startTimer(expire, POLL_MILLISECONDS).unref();
    };
    let timer = startTimer(expire, Math.max(milliseconds, 1)).unref();
    process.on("beforeExit", onEmpty);
    requests.unref();
  });
}

class Pending {
  /** @type {Set<any>} */
  timers = new Set();
  #before = resources();

  constructor() {
    newest = this;
  }

  isEmpty() {
    const now = resources();
    for (const kind of this.#before) if (now.includes(kind)) now.splice(now.indexOf(kind), 1);
    // An earlier cell's timer that has ended would hide one of this cell's in that count.
    return !now.length && ![...this.timers].some((timer) => !timer._destroyed && timer.hasRef());
  }

  /** False if the time was over first. @param {number} milliseconds */
  async wait(milliseconds) {
    const deadline = performance.now() + milliseconds;
    await new Promise((resolve) => nextTurn(resolve));
    while (!this.isEmpty()) {
      if (newest !== this || performance.now() > deadline) return false;
      await new Promise((resolve) => startTimer(() => nextTurn(resolve), POLL_MILLISECONDS));
    }
    const hasOthers = countResources() > idleCount;
    return hasOthers || loopEmpties(deadline - performance.now());
  }

  /** Whether nothing is left once the timers are cancelled. */
  async cancelTimers() {
    this.timers.forEach((timer) => cancelTimer(timer));
    return this.wait(10 * POLL_MILLISECONDS);
  }

  close() {
    newest = undefined;
  }
}

/** @param {import("node:net").Socket} input */
function startTracking(input) {
  requests = input;
  idleCount = countResources();
  /** @type {any} */
  const globals = globalThis;
  for (const name of ["setTimeout", "setInterval"]) {
    globals[name] = new Proxy(globals[name], {
      apply(start, self, parameters) {
        const timer = Reflect.apply(start, self, parameters);
        newest?.timers.add(timer);
        return timer;
      },
    });
  }
}

module.exports = { Pending, startTracking };
