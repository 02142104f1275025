// @ts-check
// Lets cells use `import`, which the inspector knows only in modules. It precedes node_runner.js.
"use strict";

const IMPORT = new RegExp(
  String.raw`(?<=^[ \t]*|;[ \t]*)import\b\s*(?:([\w$*{][\w$\s,*{}]*?)\s*from\s*)?("[^"\n]+"|'[^'\n]+')` +
    String.raw`(?:\s*with\s*(\{[^}]*\}))?|(?<![\w$.])import(?=\s*\()`,
  "gm",
);

/** @param {string} specifier @param {any} [options] @returns {Promise<unknown>} */
async function importForCell(specifier, options) {
  try {
    return await import(specifier, options);
  } catch (failure) {
    // Only require() looks in NODE_PATH, where `npm install -g` puts packages.
    let path;
    try {
      path = /** @type {any} */ (globalThis).require.resolve(specifier);
    } catch {
      throw failure;
    }
    return import(path, options);
  }
}

/** @param {RegExpMatchArray} found @returns {string} */
function translateImport([whole, names, specifier, attributes]) {
  if (!specifier) return "__import";
  const loaded = `await __import(${specifier}${attributes ? `, { with: ${attributes} }` : ""})`;
  const parts = (names ?? "").match(/\{[^}]*\}|\*\s*as\s+[\w$]+|[\w$]+/g) ?? [];
  const patterns = parts.map((part) => {
    if (part.startsWith("{")) return part.replace(/\s+as\s+/g, ": ").replace(/\s+/g, " ");
    return part.startsWith("*") ? part.replace(/\*\s*as\s+/, "") : `{ default: ${part} }`;
  });
  // `var`, so that a later cell may import the same name again. The lines keep their numbers.
  const statement = patterns.map((pattern) => `${pattern} = ${loaded}`).join(", ");
  return `${statement ? "var" : "void"} ${statement || loaded};${whole.replace(/[^\n]/g, "")}`;
}

/** @param {string} code @returns {string} */
function rewriteImports(code) {
  const found = [...code.matchAll(IMPORT)];
  /** @param {(match: RegExpMatchArray, index: number) => string} replace */
  const rewritten = (replace) => {
    let index = 0;
    return code.replace(IMPORT, () => replace(found[index], index++));
  };
  /** A stray character breaks code, and does nothing in a string or a comment. @param {number} at */
  const isCode = (at) => {
    const probe = rewritten((match, index) => (index === at ? "@" : "") + translateImport(match));
    try {
      new (require("node:vm").Script)(`async function probe() {${probe}\n}`);
      return false;
    } catch {
      return true;
    }
  };
  return rewritten((match, index) => (isCode(index) ? translateImport(match) : match[0]));
}

importForCell.rewrite = rewriteImports;
Object.defineProperty(globalThis, "__import", { value: importForCell });
