/** @import { Pane } from "./types.js" */
import { element, fill } from "./dom.js";
import { duration, moment, size } from "./format.js";

/** The rest of its description. @returns {Pane} */
export function details() {
  const list = element("dl");
  return {
    element: element("div", { class: "scrolls" }, list),
    update(sandbox) {
      const facts = {
        Created: moment(sandbox.created_at),
        Runtime: `${sandbox.runtime} (${sandbox.isolation})`,
        Image: sandbox.image,
        Size: `${sandbox.vcpu} vCPU, ${size(sandbox.memory_bytes)} of memory, ${size(sandbox.disk_bytes)} of disk`,
        Capabilities: sandbox.capabilities.join(", ") || "None",
        Volumes: sandbox.volumes.map((volume) => `${volume.name} at ${volume.path} (${volume.mode})`).join("\n"),
        Timeout: sandbox.timeout && duration(1000 * sandbox.timeout),
        "Idle timeout": sandbox.idle_timeout && duration(1000 * sandbox.idle_timeout),
        "Outlasts the server": sandbox.durable ? "Yes" : "No",
        "Leased until": sandbox.leased_until && moment(sandbox.leased_until),
      };
      fill(
        list,
        ...Object.entries(facts).flatMap(([name, value]) =>
          value ? [element("dt", {}, name), element("dd", {}, value)] : [],
        ),
      );
    },
  };
}
