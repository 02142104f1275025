/** @import { Pane, Sandbox, Usage } from "./types.js" */
import { json, pathOf } from "./api.js";
import { element } from "./dom.js";
import { duration, size } from "./format.js";
import { pause, untilVisible } from "./streams.js";

const INTERVAL_MS = 1500;
const SAMPLES = 30;

/**
 * Processor and memory, with their recent past.
 *
 * @param {Sandbox} sandbox
 * @param {AbortSignal} signal
 * @returns {Pane}
 */
export function usage(sandbox, signal) {
  const processor = gauge("processor", "CPU");
  const memory = gauge("memory", "Memory");
  /** @type {{seconds: number, time: number} | undefined} */
  let previous;

  /** @param {Usage} now */
  function record(now) {
    const time = performance.now() / 1000;
    // The count starts again with each machine.
    const cores = previous && Math.max(0, now.cpu_seconds - previous.seconds) / (time - previous.time);
    previous = { seconds: now.cpu_seconds, time };
    const total = `${duration(now.cpu_seconds * 1000)} in all`;
    processor.add(cores === undefined ? "…" : `${Math.round(100 * cores)}%`, total, (cores ?? 0) / sandbox.vcpu);
    memory.add(size(now.memory_bytes), `of ${size(sandbox.memory_bytes)}`, now.memory_bytes / sandbox.memory_bytes);
  }

  function blank() {
    previous = undefined;
    [processor, memory].forEach((one) => one.add("–", "", 0));
  }

  async function poll() {
    for (; !signal.aborted; await pause(INTERVAL_MS).then(untilVisible)) {
      if (sandbox.state !== "running") blank();
      // The page's status already tells of a server that does not answer.
      else await json(`${pathOf(sandbox.id)}/usage`, { signal }).then(record, blank);
    }
  }

  void poll();
  return {
    element: element("div", { class: "usage" }, processor.element, memory.element),
    update: (current) => (sandbox = current),
  };
}

/** @param {string} id @param {string} title */
function gauge(id, title) {
  const value = element("strong", { id }, "…");
  const remark = element("span", { class: "muted" });
  const bars = element(
    "div",
    { class: "bars", "aria-hidden": "true" },
    ...Array.from({ length: SAMPLES }, () => element("i")),
  );
  return {
    element: element(
      "div",
      { class: "gauge" },
      element("div", {}, element("span", { class: "muted" }, title), value, remark),
      bars,
    ),
    /** @param {string} text @param {string} aside @param {number} share of the limit */
    add(text, aside, share) {
      value.textContent = text;
      remark.textContent = aside;
      bars.firstElementChild?.remove();
      bars.appendChild(element("i", { class: share > 0 ? "used" : "" })).style.height = `${100 * Math.min(1, share)}%`;
    },
  };
}
