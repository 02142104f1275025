// @ts-check
// The stateful JavaScript interpreter: one line of JSON in on descriptor 61, one out on 62.
// It evaluates through the inspector's REPL mode, which allows redeclaration and top-level await.
"use strict";

const fs = require("node:fs");
const inspector = require("node:inspector");
const net = require("node:net");
const readline = require("node:readline");
const util = require("node:util");
const vm = require("node:vm");

const edits = require("./node_edits.js");
const modules = require("./node_modules.js");
const { Pending, startTracking } = require("./node_pending.js");
const REQUESTS_FD = 61;
const REPLIES_FD = 62;
const KEPT_AT_EACH_END = 16000;
const HANDOVER = "sandbox.handover";
const MAX_WAIT_SECONDS = 2;
const STILL_PENDING =
  "Timers or I/O of this code are still pending. Their output comes with the next result. " +
  "To wait for them, use await.";
const RAN_AS_FUNCTION =
  "The code has a top-level return, so it ran as a function, and its declarations do not last.";

/** @typedef {{head: string, tail?: string, size: number}} Clip */
/** @typedef {{name: string, message: Clip, traceback: Clip}} Failure */
/** @typedef {{result?: Clip, exception?: Failure, notes?: string[]}} Reply */
/** @typedef {{code: string, language: string, timeout: number | null}} Cell */
/** @typedef {{value: unknown}} Boxed A value that `await` must leave alone, even if a promise. */

const session = new inspector.Session();
const { stringify, parse } = JSON;
/** @type {any} */
const globals = globalThis;

/** @type {((reason: unknown) => void) | undefined} Ends the running cell. */
let fail;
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
    const expression = `${code}\n//# sourceURL=cell-${++cellCount}`;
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

/** @param {string} script @param {string[]} notes @returns {Promise<Boxed>} */
async function evaluateWithReturn(script, notes) {
  try {
    return await evaluate(script);
  } catch (thrown) {
    // With a cell in its stack, the error came from an eval, and part of the code has run.
    const stack = util.types.isNativeError(thrown) ? String(thrown.stack) : "";
    if (!stack.startsWith("SyntaxError: Illegal return") || stack.includes("cell-")) throw thrown;
    notes.push(RAN_AS_FUNCTION);
    return evaluate(`(async () => {${script}\n})()`);
  }
}

/** @param {Cell} cell @param {InstanceType<typeof Pending>} pending @param {string[]} notes */
async function runAndWait({ code, language, timeout }, pending, notes) {
  const started = performance.now();
  const value = await (await evaluateWithReturn(modules.toScript(code, language), notes)).value;
  const left = (timeout ?? Infinity) * 1000 - (performance.now() - started);
  if (!(await pending.wait(Math.min(MAX_WAIT_SECONDS * 1000, left / 2)))) notes.push(STILL_PENDING);
  return value === undefined ? {} : { result: clip(util.inspect(value, { depth: 4 })) };
}

/** @param {Cell} cell @returns {Promise<Reply>} */
async function run(cell) {
  const notes = edits.takeNotes();
  const pending = new Pending();
  try {
    const reply = await new Promise((resolve, reject) => {
      fail = reject;
      runAndWait(cell, pending, notes).then(resolve, reject);
    });
    return { ...reply, notes };
  } catch (thrown) {
    // Interrupted code must not go on in the background, even at the cost of the state.
    if (thrown instanceof Interrupted && !(await pending.cancelTimers())) process.exit(130);
    return { ...describe(thrown), notes };
  } finally {
    fail = undefined;
    pending.close();
    edits.watchLoadedFiles(modules.takeHasImportedFile());
    session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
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

/** @param {Record<string, string | null>} variables A null removes one. @returns {Reply} */
function setVariables(variables) {
  for (const [name, value] of Object.entries(variables)) {
    if (value === null) delete process.env[name];
    else process.env[name] = value;
  }
  return {};
}

/** @param {unknown} thrown */
function onUncaught(thrown) {
  const end = fail;
  fail = undefined; // A cell has one exception. Any further one is printed.
  if (end) end(thrown);
  else console.error("Uncaught", thrown);
}

/** @param {Reply} reply */
function send(reply) {
  fs.writeFileSync(REPLIES_FD, stringify(reply) + "\n");
}

session.connect();
// Pipes are asynchronous by default: output could then arrive after the reply, or fill the heap.
for (const output of [process.stdout, process.stderr]) {
  /** @type {any} */ (output)._handle?.setBlocking(true);
}
process.on("SIGINT", () => fail?.(new Interrupted("The code was stopped.")));
process.on("uncaughtException", onUncaught);
process.on("unhandledRejection", onUncaught);
const input = new net.Socket({ fd: REQUESTS_FD, readable: true, writable: false });
readline
  .createInterface({ input })
  .on("line", (line) => {
    const request = parse(line);
    if (request.action === "environment") send(setVariables(request.env));
    else (request.action ? reseed() : run(request)).then(send);
  })
  .on("close", () => process.exit(0));
// Not sooner, because `node -e` resets the global `module` when its script returns.
setImmediate(() => {
  modules.install();
  startTracking(input);
  send({});
});
