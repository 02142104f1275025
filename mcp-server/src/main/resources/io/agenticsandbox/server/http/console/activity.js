/** @import { Entry, Pane } from "./types.js" */
import { Card, runsCode } from "./card.js";
import { button, element, notice, oncePerFrame } from "./dom.js";

const MAX_CARDS = 300;
const MAX_CHARACTERS = 8 << 20;
const NEAR_END_PIXELS = 40;

/** The end of the log, as calls with their output. It scrolls along until the reader scrolls up. @returns {Pane} */
export function activity() {
  const list = element("ol", { class: "timeline" });
  const loading = notice("Loading…");
  const dropped = element("p", { class: "dropped muted", hidden: "" }, "Older entries are left out.");
  const content = element("div", {}, dropped, list);
  const scroller = element("div", { class: "scrolls", tabindex: "0", "aria-label": "Log" }, loading, content);
  const latest = button("Jump to the latest", () => scroller.scrollTo(0, scroller.scrollHeight), "latest primary");
  /** @type {Card[]} */
  const cards = [];
  /** Calls that have not ended. @type {Set<Card>} */
  const open = new Set();
  let weight = 0;
  let scrolledTo = 0;

  // A long log's first cards are forgotten before they ever reach the page.
  const draw = oncePerFrame(() => {
    loading.remove();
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
    return card;
  }

  /** @param {Entry} entry */
  function appendCall(entry) {
    return append(entry, entry.operation ?? "", entry.input ?? "", runsCode(entry) ? "run" : "minor");
  }

  /** An entry does not name its call, so output joins one only while no other runs. @param {Entry} entry */
  function cardForOutput(entry) {
    const runs = [...open].filter((card) => runsCode(card.entry));
    const last = cards.at(-1);
    if (runs.length === 1) return runs[0];
    return last && last.entry.type === entry.type ? last : append(entry, "output", "", "run");
  }

  /** @param {Entry} entry */
  function take(entry) {
    if (entry.type === "call.started") {
      const card = appendCall(entry);
      card.mark("running", "busy");
      open.add(card);
    } else if (entry.type === "call") {
      const card = [...open].find((one) => isSameCall(one.entry, entry)) ?? appendCall(entry);
      card.finish(entry);
      open.delete(card);
    } else if (entry.type === "output" || entry.type === "image") {
      const card = cardForOutput(entry);
      weight -= card.weight;
      card.add(entry);
      weight += card.weight;
    } else if (entry.type === "gateway") {
      append(entry, "network", entry.target ?? "", "minor").mark("refused", "bad");
    } else {
      append(entry, entry.type.replace("sandbox.", ""), entry.error ?? entry.reason ?? "", "change");
      if (entry.type === "sandbox.started") abandonOpenCalls();
    }
  }

  /** A server that crashed never wrote their ends. */
  function abandonOpenCalls() {
    for (const card of open) {
      if (runsCode(card.entry) || card.entry.operation === "shell") {
        card.mark("interrupted", "idle");
        open.delete(card);
      }
    }
  }

  function forgetOldest() {
    while (cards.length > MAX_CARDS || (weight > MAX_CHARACTERS && cards.length > 1)) {
      const [card] = cards.splice(0, 1);
      weight -= card.weight;
      card.element.remove();
      open.delete(card);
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
    add(entry) {
      take(entry);
      forgetOldest();
      draw();
    },
  };
}

/** @param {Entry} start @param {Entry} end */
function isSameCall(start, end) {
  return start.operation === end.operation && start.input === end.input && start.caller === end.caller;
}
