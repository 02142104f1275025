/** @import { Server } from "./types.js" */
import { hasToken } from "./api.js";
import { button, element, fill, notice, oncePerFrame } from "./dom.js";
import { Fleet } from "./fleet.js";
import { nameOf } from "./format.js";
import { sandboxView } from "./sandbox-view.js";
import { familyTree } from "./tree.js";

/**
 * The tree beside one sandbox, whose id is the address's fragment.
 *
 * @param {Server} server
 * @param {AbortSignal} signal
 * @param {() => void} signOut
 */
export function showPage(server, signal, signOut) {
  const fleet = new Fleet(signal);
  const tree = familyTree(fleet, signal);
  const main = element("main", {}, notice("Loading…"));
  const connection = element("span", { id: "connection", role: "status" }, "Connecting…");
  /** @type {{id: string, ending: AbortController, view: ReturnType<typeof sandboxView>} | undefined} */
  let shown;

  function render() {
    if (signal.aborted) return;
    const status = fleet.isLive ? "Live" : "Reconnecting…";
    if (connection.textContent !== status) connection.textContent = status;
    connection.className = fleet.isLive ? "badge ok" : "badge warning";
    if (!fleet.isLoaded) return;
    const [oldest] = fleet.sandboxes.keys();
    if (!location.hash && oldest) history.replaceState(null, "", `#${oldest}`);
    const sandbox = fleet.sandboxes.get(location.hash.slice(1));
    tree.render(sandbox?.id);
    document.title = sandbox ? `${nameOf(sandbox)} · agentic-sandbox` : "agentic-sandbox";
    if (shown?.id !== sandbox?.id) {
      shown?.ending.abort();
      const ending = new AbortController();
      shown = sandbox && { id: sandbox.id, ending, view: sandboxView(sandbox, fleet, ending.signal) };
      fill(main, shown?.view.element);
    }
    if (sandbox) shown?.view.update(sandbox);
    else if (oldest) fill(main, notice("This sandbox is gone", element("p", {}, "Choose another from the list.")));
    else {
      // The next sandbox is then shown as soon as it exists.
      history.replaceState(null, "", location.pathname);
      fill(main, welcome());
    }
  }

  fleet.addEventListener("change", oncePerFrame(render));
  addEventListener("hashchange", render, { signal });
  signal.addEventListener("abort", () => shown?.ending.abort());
  document.body.replaceChildren(
    element(
      "div",
      { class: "page" },
      element(
        "header",
        { class: "bar" },
        element("img", { src: "console/icon.svg", alt: "" }),
        element("h1", {}, "agentic-sandbox"),
        element("span", { class: "muted grows" }, `${server.version} · ${server.tenant}`),
        connection,
        hasToken() && button("Sign out", signOut, "quiet"),
      ),
      tree.element,
      main,
    ),
  );
}

function welcome() {
  return notice(
    "No sandboxes yet",
    element("p", {}, "Connect an agent to this address. Its sandboxes appear here as it works."),
    element("code", {}, new URL("mcp", location.href).href),
  );
}
