/** @import { Fleet } from "./fleet.js" */
/** @import { Pane, Sandbox } from "./types.js" */
import { pathOf, request } from "./api.js";
import { confirm } from "./confirm.js";
import { button, element, fill, problem } from "./dom.js";
import { nameOf } from "./format.js";
import { toneOf } from "./tones.js";

/**
 * Which sandbox this is, and the buttons that start and end it.
 *
 * @param {Sandbox} sandbox
 * @param {Fleet} fleet
 * @returns {Pane}
 */
export function heading(sandbox, fleet) {
  const identity = element("div", { class: "grows" });
  const failure = element("div");
  const start = button("Start", () => send("POST", "/start"), "primary");
  const stop = button("Stop", () => end("Stop", "Processes end and variables are lost. Files stay.", "POST", "/stop"));
  const remove = button("Delete", () => end("Delete", "Files are deleted too. Volumes stay.", "DELETE", ""), "danger");

  /** @param {string} verb @param {string} consequence @param {string} method @param {string} route */
  async function end(verb, consequence, method, route) {
    const count = fleet.countDescendants(sandbox.id);
    const others = count === 0 ? "" : ` and its ${count === 1 ? "child" : `${count} descendants`}`;
    if (!(await confirm(`${verb} ${nameOf(sandbox)}${others}?`, consequence, verb))) return;
    await send(method, route);
  }

  /** @param {string} method @param {string} route */
  async function send(method, route) {
    fill(failure);
    try {
      await request(pathOf(sandbox.id) + route, { method });
      if (method === "DELETE" && sandbox.parent && location.hash === `#${sandbox.id}`) location.hash = sandbox.parent;
    } catch (error) {
      fill(failure, problem(error));
    }
  }

  return {
    element: element("header", {}, element("div", { class: "heading" }, identity, start, stop, remove), failure),
    update(current) {
      start.hidden = current.state === "running" || current.state === "creating";
      stop.disabled = current.state === "stopped" || current.state === "failed";
      fill(
        identity,
        element(
          "div",
          { class: "title" },
          ...fleet.ancestorsOf(current).map((above) => element("a", { href: `#${above.id}` }, nameOf(above))),
          element("h2", {}, nameOf(current)),
          element("span", { id: "state", class: `badge ${toneOf(current.state)}` }, current.state),
          current.leased_until && element("span", { class: "badge idle" }, "leased"),
        ),
        element(
          "div",
          { class: "facts muted" },
          element("code", {}, current.id),
          element("span", {}, current.runtime),
          current.namespace && element("span", {}, `namespace ${current.namespace}`),
          ...Object.entries(current.labels).map((label) => element("span", { class: "chip" }, label.join("="))),
        ),
        current.error && problem(current.error),
      );
    },
  };
}
