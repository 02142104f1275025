// @ts-check
// Notices when one of the user's files has changed since a cell loaded it.
"use strict";

const { statSync } = require("node:fs");
const { basename } = require("node:path");
const { fileURLToPath } = require("node:url");

const MAX_NAMED = 3;
const { cache } = require("node:module").createRequire("/");

/** @type {Map<string, number | undefined>} The time of each loaded file. */
const times = new Map();

/** @param {string} path */
const timeOf = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs;

/** Node has no other list of the ES modules that it has loaded. @returns {string[]} */
function loadedScripts() {
  const session = new (require("node:inspector").Session)();
  /** @type {string[]} */
  const urls = [];
  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => urls.push(params.url));
  session.post("Debugger.enable");
  session.disconnect();
  return urls.filter((url) => url.startsWith("file:")).map((url) => fileURLToPath(url));
}

/** @param {boolean} hasImportedFile */
function watchLoadedFiles(hasImportedFile) {
  for (const path of [...Object.keys(cache), ...(hasImportedFile ? loadedScripts() : [])]) {
    if (!times.has(path) && !path.includes("/node_modules/")) times.set(path, timeOf(path));
  }
}

/** Names each edit once, and makes require() read the user's files again. @returns {string[]} */
function takeNotes() {
  const edited = [...times.keys()].filter((path) => times.get(path) !== timeOf(path));
  if (!edited.length) return [];
  for (const path of edited) times.set(path, timeOf(path));
  for (const path of times.keys()) delete cache[path];
  const names = edited.slice(0, MAX_NAMED).map((path) => basename(path));
  return [
    `${names.join(", ")} changed after it was loaded. A new require() gets the new code; ` +
      "import and existing variables keep the old until a `restart`.",
  ];
}

module.exports = { takeNotes, watchLoadedFiles };
