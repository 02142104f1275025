/** @import { Sandbox } from "./types.js" */

/** @typedef {{sandbox: Sandbox, depth: number, children: number, isOpen: boolean}} Row */

/**
 * The families in reading order. A search shows its matches with their ancestors, folded or not.
 *
 * @param {Map<string, Sandbox>} sandboxes
 * @param {Set<string>} folded
 * @param {string} search
 */
export function rowsOf(sandboxes, folded, search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {Map<string, Sandbox[]>} */
  const children = new Map([["", []], ...[...sandboxes.keys()].map((id) => /** @type {[string, []]} */ ([id, []]))]);
  sandboxes.forEach((sandbox) => (children.get(sandbox.parent ?? "") ?? children.get(""))?.push(sandbox));

  /** @param {string} parent @param {number} depth @returns {Row[]} */
  function below(parent, depth) {
    return (children.get(parent) ?? []).flatMap((sandbox) => {
      const isOpen = words.length > 0 || !folded.has(sandbox.id);
      const rest = isOpen ? below(sandbox.id, depth + 1) : [];
      const row = { sandbox, depth, children: children.get(sandbox.id)?.length ?? 0, isOpen };
      return rest.length > 0 || matches(sandbox, words) ? [row, ...rest] : [];
    });
  }

  return below("", 0);
}

/** @param {Sandbox} sandbox @param {string[]} words */
function matches(sandbox, words) {
  const labels = Object.entries(sandbox.labels).map((label) => label.join("="));
  const text = [sandbox.id, sandbox.name, sandbox.namespace, sandbox.state, ...labels].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}
