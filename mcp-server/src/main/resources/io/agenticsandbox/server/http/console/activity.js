/** @import { Entry, Pane } from "./types.js" */
import { Card, runsCode } from "./card.js";
import { button, element, notice, oncePerFrame } from "./dom.js";
import { SHELL_COMMAND } from "./shell.js";

const MAX_CARDS = 300;
const MAX_CHARACTERS = 8 << 20;
const NEAR_END_PIXELS = 40;
/** @type {Record<string, string | undefined>} */
const TITLES = { start: "process", on_start: "start command" };

/**
 * The end of the log, as calls with their output. It scrolls along until the reader scrolls up.
 *
 * @param {string} [emptyText] shown until the first entry
 * @returns {Pane}
 */
export function activity(emptyText = "Loading…") {
  const list = element("ol", { class: "timeline" });
  const loading = notice(emptyText);
  const dropped = element("p", { class: "dropped muted", hidden: "" }, "Older entries are left out.");
  const content = element("div", {}, dropped, list);
  const scroller = element("div", { class: "scrolls", tabindex: "0", "aria-label": "Log" }, loading, content);
  const latest = button("Jump to the latest", () => scroller.scrollTo(0, scroller.scrollHeight), "latest primary");
  /** @type {Card[]} */
  const cards = [];
  /** By call id. @type {Map<string, Card>} */
  const calls = new Map();
  /** Calls that have not returned. @type {Set<Card>} */
  const open = new Set();
  /** Calls whose process still runs in the background. @type {Set<Card>} */
  const background = new Set();
  /** A short process can end before its call returns. @type {WeakSet<Card>} */
  const ended = new WeakSet();
  let weight = 0;
  let scrolledTo = 0;
  let isDown = false;

  // A long log's first cards are forgotten before they ever reach the page.
  const draw = oncePerFrame(() => {
    if (cards.length > 0) loading.remove();
    // After a crash the log does not say that anything ended, but nothing runs in a stopped sandbox.
    open.forEach((card) => card.mark(isDown ? "interrupted" : "running", isDown ? "idle" : "busy"));
    background.forEach((card) => card.mark(isDown ? "ended with its machine" : "in the background", isDown ? "idle" : "busy"));
    list.append(...cards.map((card) => card.element).filter((item) => !item.parentNode));
    scrollAlong();
  });

  function scrollAlong() {
    if (!latest.hidden) return;
    scroller.scrollTo(0, scroller.scrollHeight);
    scrolledTo = scroller.scrollTop;
  }

  /** @param {ConstructorParameters<typeof Card>} description */
  function append(...description) {
    const card = new Card(...description);
    cards.push(card);
    weight += card.weight;
    return card;
  }

  /** @param {Entry} entry */
  function appendCall(entry) {
    const isShell = entry.input === SHELL_COMMAND;
    const title = isShell ? "shell" : (TITLES[entry.operation ?? ""] ?? entry.operation ?? "");
    const card = append(entry, title, isShell ? "" : (entry.input ?? ""), runsCode(entry) && !isShell ? "run" : "minor");
    calls.set(keyOf(entry), card);
    return card;
  }

  /** Output whose call is unknown, or has been dropped, gets a card of its own. @param {Entry} entry */
  function cardForOutput(entry) {
    const last = cards.at(-1);
    const continues = last?.entry.type === entry.type && last.entry.call === entry.call;
    return calls.get(entry.call ?? "") ?? (last && continues ? last : append(entry, "output", "", "run"));
  }

  /** @param {Entry} entry */
  function take(entry) {
    if (entry.type === "call.started") {
      const card = appendCall(entry);
      card.mark("running", "busy");
      open.add(card);
    } else if (entry.type === "call") {
      finishCall(entry);
    } else if (entry.type === "process.ended") {
      finishProcess(entry);
    } else if (entry.type === "output" || entry.type === "image") {
      const card = cardForOutput(entry);
      weight -= card.weight;
      card.add(entry);
      weight += card.weight;
    } else if (entry.type === "gateway") {
      append(entry, "network", entry.target ?? "", "minor").mark("refused", "bad");
    } else {
      append(entry, entry.type.replace("sandbox.", ""), entry.error ?? entry.reason ?? "", "change");
      endProcessesBefore(entry);
      if (entry.type === "sandbox.started") interruptOpenCalls();
    }
  }

  /** @param {Entry} entry */
  function finishCall(entry) {
    const known = calls.get(keyOf(entry));
    const card = known && (entry.call || open.has(known)) ? known : appendCall(entry);
    open.delete(card);
    if (entry.operation === "checkpoint.restore" && entry.outcome === "ok") endProcessesBefore(card.entry);
    if (ended.has(card)) return;
    card.finish(entry);
    if (entry.outcome === "running" && runsCode(entry)) background.add(card);
  }

  /** @param {Entry} entry */
  function finishProcess(entry) {
    const card = calls.get(entry.call ?? "");
    if (!card) return;
    card.mark(`exit ${entry.exit_code}`, entry.exit_code ? "bad" : "ok", entry.process);
    background.delete(card);
    ended.add(card);
  }

  /** @param {Entry} entry one that tells of the machine's end or replacement */
  function endProcessesBefore(entry) {
    for (const card of background) {
      if (card.entry.id < entry.id && background.delete(card)) card.mark("ended with its machine", "idle");
    }
  }

  /** A server that crashed never logged their ends. */
  function interruptOpenCalls() {
    open.forEach((card) => card.mark("interrupted", "idle"));
    open.clear();
  }

  function forgetOldest() {
    while (cards.length > MAX_CARDS || (weight > MAX_CHARACTERS && cards.length > 1)) {
      const [card] = cards.splice(0, 1);
      weight -= card.weight;
      card.element.remove();
      open.delete(card);
      background.delete(card);
      if (calls.get(keyOf(card.entry)) === card) calls.delete(keyOf(card.entry));
      dropped.hidden = false;
    }
  }

  latest.hidden = true;
  scroller.addEventListener("scroll", () => {
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PIXELS;
    // Growing content leaves the end too, but only the reader moves up.
    if (isAtEnd || scroller.scrollTop < scrolledTo) latest.hidden = isAtEnd;
    scrolledTo = scroller.scrollTop;
  });
  // A picture gets its height only after it is drawn.
  const sizes = new ResizeObserver(scrollAlong);
  sizes.observe(content);
  sizes.observe(scroller);

  return {
    element: element("div", { class: "pane" }, scroller, latest),
    update(sandbox) {
      isDown = sandbox.state !== "running" && sandbox.state !== "creating";
      draw();
    },
    add(entry) {
      take(entry);
      forgetOldest();
      draw();
    },
  };
}

/** Logs from before calls had ids are matched by what was called. @param {Entry} entry */
function keyOf(entry) {
  return entry.call ?? [entry.operation, entry.caller, entry.input].join("\n");
}
