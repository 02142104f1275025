/** @import { Fleet } from "./fleet.js" */
/** @import { Entry } from "./types.js" */
/** @import { Row } from "./tree-rows.js" */
import { element, fill } from "./dom.js";
import { moment, nameOf } from "./format.js";
import { toneOf } from "./tones.js";
import { rowsOf } from "./tree-rows.js";

/**
 * The keys are those of https://www.w3.org/WAI/ARIA/apg/patterns/treeview/.
 *
 * @param {Fleet} fleet
 * @param {HTMLElement} links to the other pages
 * @param {AbortSignal} signal
 */
export function familyTree(fleet, links, signal) {
  const search = element("input", {
    type: "search",
    placeholder: "Name, label or state  ( / )",
    "aria-label": "Filter",
  });
  const list = element("ul", { role: "tree", "aria-label": "Sandboxes" });
  const summary = element("p", { class: "summary muted" });
  /** @type {Set<string>} */
  const folded = new Set();
  /** Items outlast a rendering, so that the focus and a click under way do too. @type {Map<string, HTMLElement>} */
  const items = new Map();
  /** @type {WeakMap<HTMLElement, string>} */
  const looks = new WeakMap();
  /** @type {Row[]} */
  let rows = [];
  /** @type {string | undefined} */
  let selected;

  function render() {
    rows = rowsOf(fleet.sandboxes, folded, search.value);
    const visible = new Set(rows.map((row) => row.sandbox.id));
    for (const [id, item] of items) {
      if (!visible.has(id)) {
        item.remove();
        items.delete(id);
      }
    }
    const tabStop = selected && visible.has(selected) ? selected : rows[0]?.sandbox.id;
    let next = list.firstElementChild;
    for (const row of rows) {
      const id = row.sandbox.id;
      const item = items.get(id) ?? element("li", { role: "treeitem", "data-id": id });
      items.set(id, item);
      item.tabIndex = id === tabStop ? 0 : -1;
      item.ariaSelected = String(id === selected);
      draw(item, row);
      if (item === next) next = item.nextElementSibling;
      else list.insertBefore(item, next);
    }
    const running = [...fleet.sandboxes.values()].filter((sandbox) => sandbox.state === "running").length;
    summary.textContent =
      search.value && rows.length === 0 ? "Nothing matches." : `${running} running of ${fleet.sandboxes.size}`;
  }

  /** @param {HTMLElement} item @param {Row} row */
  function draw(item, { sandbox, depth, children, isOpen }) {
    const call = fleet.lastCalls.get(sandbox.id);
    const look = [sandbox.state, depth, children, isOpen, call?.id].join();
    if (looks.get(item) === look) return;
    looks.set(item, look);
    item.ariaLevel = String(depth + 1);
    item.ariaExpanded = children > 0 ? String(isOpen) : null;
    item.title = [sandbox.id, sandbox.namespace, sandbox.state].filter(Boolean).join(" · ");
    item.style.setProperty("--depth", String(depth));
    fill(
      item,
      element("span", { class: "fold", "aria-hidden": "true" }),
      element("span", { class: `dot ${toneOf(sandbox.state)}` }),
      element("span", { class: "name" }, nameOf(sandbox)),
      depth === 0 && sandbox.namespace && element("span", { class: "chip namespace" }, sandbox.namespace),
      !isOpen && children > 0 && element("span", { class: "count" }, String(children)),
      call && sandbox.state === "running" ? lastCall(call) : element("span", { class: "status" }, sandbox.state),
    );
  }

  /** @param {Row} row */
  function toggle(row) {
    if (!folded.delete(row.sandbox.id)) folded.add(row.sandbox.id);
    render();
  }

  /** @param {Row} row */
  function choose(row) {
    location.hash = row.sandbox.id;
    list.dispatchEvent(new Event("chosen", { bubbles: true }));
  }

  /** @param {string | undefined} id */
  function focus(id) {
    items.get(id ?? "")?.focus();
  }

  /** @param {Event} event */
  function rowAt(event) {
    const item = event.target instanceof Element ? event.target.closest("li") : null;
    return rows.find((row) => row.sandbox.id === item?.dataset.id);
  }

  list.addEventListener("click", (event) => {
    const row = rowAt(event);
    if (row?.children && event.target instanceof Element && event.target.matches(".fold")) toggle(row);
    else if (row) choose(row);
  });
  list.addEventListener("keydown", (event) => {
    const row = rowAt(event);
    if (!row || event.altKey || event.ctrlKey || event.metaKey) return;
    const index = rows.indexOf(row);
    /** @type {Record<string, (() => unknown) | undefined>} */
    const actions = {
      ArrowDown: () => focus(rows[index + 1]?.sandbox.id),
      ArrowUp: () => focus(rows[index - 1]?.sandbox.id),
      ArrowLeft: () => (row.children && row.isOpen ? toggle(row) : focus(row.sandbox.parent)),
      ArrowRight: () => row.children && (row.isOpen ? focus(rows[index + 1]?.sandbox.id) : toggle(row)),
      Home: () => focus(rows[0]?.sandbox.id),
      End: () => focus(rows.at(-1)?.sandbox.id),
      Enter: () => choose(row),
      " ": () => choose(row),
    };
    if (actions[event.key]) event.preventDefault();
    actions[event.key]?.();
  });
  search.addEventListener("input", render);
  document.addEventListener(
    "keydown",
    (event) => {
      if (event.key === "/" && !document.activeElement?.matches("input, textarea")) {
        event.preventDefault();
        search.dispatchEvent(new Event("wanted", { bubbles: true }));
        search.focus();
      }
    },
    { signal },
  );

  return {
    element: element("nav", { id: "families", "aria-label": "Families" }, search, list, links, summary),
    /** @param {string | undefined} id the one that is shown */
    render(id) {
      selected = id;
      render();
    },
  };
}

/** When it ended, unless it failed. @param {Entry} call */
function lastCall(call) {
  const tone = toneOf(call.outcome);
  const text = tone === "bad" || tone === "warning" ? "call failed" : moment(call.time);
  return element("span", { class: `status ${tone}`, title: `${call.operation}: ${call.outcome}` }, text);
}
