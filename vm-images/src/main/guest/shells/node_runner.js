// @ts-check
// The stateful JavaScript interpreter: one line of JSON in on descriptor 61, one out on 62.
// It evaluates through the inspector's REPL mode, which allows redeclaration and top-level await.
"use strict";

const fs = require("node:fs");
const inspector = require("node:inspector");
const { createRequire } = require("node:module");
const net = require("node:net");
const readline = require("node:readline");
const util = require("node:util");
const vm = require("node:vm");

/** @type {(code: string) => string} node_imports.js leaves it there. */
const rewrite = /** @type {any} */ (globalThis).__import.rewrite;
const REQUESTS_FD = 61;
const REPLIES_FD = 62;
const KEPT_AT_EACH_END = 16000;
const HANDOVER = "sandbox.handover";

/** @typedef {{head: string, tail?: string, size: number}} Clip */
/** @typedef {{result?: Clip, exception?: {name: string, message: Clip, traceback: Clip}}} Reply */
/** @typedef {{value: unknown}} Boxed A value that `await` must leave alone, even if a promise. */

const session = new inspector.Session();
const { stringify, parse } = JSON;
const { setImmediate: nextTurn, clearTimeout: cancelTimer } = globalThis;
/** @type {any} */
const globals = globalThis;

/** @type {{timers: Set<NodeJS.Timeout>, fail: (reason: unknown) => void} | undefined} */
let current;
let cellCount = 0;

class Interrupted extends Error {
  name = "Interrupted";
}

/** @param {string} text @returns {Clip} */
function clip(text) {
  const size = text.length;
  if (size <= 2 * KEPT_AT_EACH_END) return { head: text, size };
  return { head: text.slice(0, KEPT_AT_EACH_END), tail: text.slice(-KEPT_AT_EACH_END), size };
}

/** @param {unknown} thrown @returns {Reply} */
function describe(thrown) {
  const isError = util.types.isNativeError(thrown);
  const lines = util.inspect(thrown).split("\n");
  const own = /^\s+at .*(node:|\[eval\]|evalmachine|new Promise)[^{]*$/;
  return {
    exception: {
      name: isError ? String(thrown.name) : "Uncaught",
      message: clip(isError ? String(thrown.message) : lines.join("\n")),
      traceback: clip(lines.filter((line) => !own.test(line)).join("\n")),
    },
  };
}

/** Turns the inspector's handle on a value into the value. @param {any} remote @returns {unknown} */
function fetchValue(remote) {
  if (remote.unserializableValue) return vm.runInThisContext(remote.unserializableValue);
  if (!remote.objectId) return remote.value;
  session.post("Runtime.callFunctionOn", {
    objectId: remote.objectId,
    functionDeclaration: `function () { "use strict"; globalThis[Symbol.for("${HANDOVER}")] = this }`,
  });
  const value = globals[Symbol.for(HANDOVER)];
  delete globals[Symbol.for(HANDOVER)];
  return value;
}

/** @param {string} code @returns {Promise<Boxed>} */
function evaluate(code) {
  return new Promise((resolve, reject) => {
    const expression = `${rewrite(code)}\n//# sourceURL=cell-${++cellCount}`;
    const options = { expression, replMode: true, awaitPromise: true, objectGroup: "cell" };
    globals[Symbol.for(HANDOVER)] = () =>
      session.post("Runtime.evaluate", options, (error, /** @type {any} */ answer) => {
        if (error) reject(new Interrupted("The code was stopped."));
        else if (answer.exceptionDetails) reject(fetchValue(answer.result));
        else resolve({ value: fetchValue(answer.result) });
      });
    // A signal handler cannot run during a busy loop; breakOnSigint can.
    try {
      vm.runInThisContext(`globalThis[Symbol.for("${HANDOVER}")]()`, { breakOnSigint: true });
    } catch {
      reject(new Interrupted("The code was stopped."));
    }
  });
}

/** @param {string} code @returns {Promise<Reply>} */
async function run(code) {
  const timers = new Set();
  const pendingBefore = process.getActiveResourcesInfo().length;
  try {
    const value = await new Promise((resolve, fail) => {
      current = { timers, fail };
      evaluate(code).then((boxed) => resolve(boxed.value), fail);
    });
    await new Promise((resolve) => nextTurn(resolve));
    return value === undefined ? {} : { result: clip(util.inspect(value, { depth: 4 })) };
  } catch (thrown) {
    if (thrown instanceof Interrupted) await abandon(timers, pendingBefore);
    return describe(thrown);
  } finally {
    current = undefined;
    session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  }
}

/**
 * Makes sure that interrupted code cannot go on in the background, at the cost of the state if it
 * waits for anything but its own timers.
 * @param {Set<NodeJS.Timeout>} timers @param {number} pendingBefore
 */
async function abandon(timers, pendingBefore) {
  timers.forEach((timer) => cancelTimer(timer));
  await new Promise((resolve) => nextTurn(resolve));
  if (process.getActiveResourcesInfo().length > pendingBefore) process.exit(130);
}

function trackTimers() {
  for (const name of ["setTimeout", "setInterval"]) {
    globals[name] = new Proxy(globals[name], {
      apply(start, self, parameters) {
        const timer = Reflect.apply(start, self, parameters);
        current?.timers.add(timer);
        return timer;
      },
    });
  }
}

/** Gives a copy of this interpreter random numbers of its own. @returns {Promise<Reply>} */
async function reseed() {
  const crypto = require("node:crypto");
  // Empties the caches that these keep.
  for (let count = 0; count < 2048; count++) {
    crypto.randomUUID();
    crypto.randomInt(2);
  }
  // V8's own generator cannot be seeded again.
  Math.random = () => crypto.randomInt(2 ** 47) / 2 ** 47;
  return {};
}

/** @param {unknown} thrown */
function onUncaught(thrown) {
  if (current) current.fail(thrown);
  else console.error("Uncaught", thrown);
}

/** @param {Reply} reply */
function send(reply) {
  fs.writeFileSync(REPLIES_FD, stringify(reply) + "\n");
}

session.connect();
trackTimers();
globals.require = createRequire(`${process.cwd()}/`);
// Pipes are asynchronous by default: output could then arrive after the reply, or fill the heap.
for (const output of [process.stdout, process.stderr]) {
  /** @type {any} */ (output)._handle?.setBlocking(true);
}
process.on("SIGINT", () => current?.fail(new Interrupted("The code was stopped.")));
process.on("uncaughtException", onUncaught);
process.on("unhandledRejection", onUncaught);
readline
  .createInterface({ input: new net.Socket({ fd: REQUESTS_FD, readable: true, writable: false }) })
  .on("line", (line) => {
    const request = parse(line);
    if (request.action === "environment") send((Object.assign(process.env, request.env), {}));
    else (request.action ? reseed() : run(request.code)).then(send);
  })
  .on("close", () => process.exit(0));
send({});
