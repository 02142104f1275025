/** @import { Fleet } from "./fleet.js" */
/** @import { Entry, Sandbox } from "./types.js" */
import { activity } from "./activity.js";
import { pathOf } from "./api.js";
import { details } from "./details.js";
import { element, oncePerFrame } from "./dom.js";
import { files } from "./files.js";
import { heading } from "./heading.js";
import { network } from "./network.js";
import { plots } from "./plots.js";
import { followLog } from "./streams.js";
import { tabs } from "./tabs.js";
import { terminal } from "./terminal.js";
import { usage } from "./usage.js";
import { whileRunning } from "./while-running.js";

/**
 * One sandbox's panes, fed from its log.
 *
 * @param {Sandbox} sandbox
 * @param {Fleet} fleet
 * @param {AbortSignal} signal
 */
export function sandboxView(sandbox, fleet, signal) {
  const id = sandbox.id;
  const top = [heading(sandbox, fleet), usage(sandbox, signal)];
  const tabbed = {
    Activity: activity(),
    Plots: plots(),
    Files: whileRunning(id, "Reading its files", signal, (running) => files(id, running)),
    Network: network(),
    Terminal: whileRunning(id, "A terminal", signal, (running) => terminal(id, running)),
    Details: details(),
  };
  const panes = [...top, ...Object.values(tabbed)];
  const strip = tabs(tabbed);
  const recount = oncePerFrame(strip.recount);
  let description = "";

  /** @param {Entry} entry */
  function receive(entry) {
    panes.forEach((pane) => pane.add?.(entry));
    recount();
  }

  followLog(`${pathOf(id)}/logs`, signal, receive, (since) => ({ since }));

  return {
    element: element(
      "article",
      {},
      element("div", { class: "top" }, ...top.map((pane) => pane.element)),
      strip.element,
    ),
    /** @param {Sandbox} current */
    update(current) {
      // Drawing the same again would undo a selection of text.
      if (description === JSON.stringify(current)) return;
      description = JSON.stringify(current);
      panes.forEach((pane) => pane.update?.(current));
    },
  };
}
