import { activity } from "./activity.js";
import { element } from "./dom.js";
import { followLog } from "./streams.js";

/** The calls of sandboxes that last for one call, and so never stay in the tree. @param {AbortSignal} signal */
export function ephemeralView(signal) {
  const calls = activity("No ephemeral calls yet");
  followLog("/ephemeral/logs", signal, (entry) => calls.add?.(entry));
  const heading = element(
    "div",
    { class: "top" },
    element("div", { class: "title" }, element("h2", {}, "Ephemeral calls")),
    element("p", { class: "muted" }, "Each ran in a sandbox of its own. The server keeps the latest until it restarts."),
  );
  return { element: element("article", {}, heading, calls.element) };
}
