/** @import { Sandbox, Server } from "./types.js" */
import { hasToken } from "./api.js";
import { button, element, fill, notice, oncePerFrame } from "./dom.js";
import { ephemeralView } from "./ephemeral-view.js";
import { Fleet } from "./fleet.js";
import { nameOf } from "./format.js";
import { sandboxView } from "./sandbox-view.js";
import { tenantsView } from "./tenants-view.js";
import { familyTree } from "./tree.js";

/** @typedef {{element: HTMLElement, update?: (sandbox: Sandbox) => void}} View */

/**
 * The tree beside one view. The address's fragment is a sandbox's id or the name of another page.
 *
 * @param {Server} server
 * @param {AbortSignal} signal
 * @param {() => void} signOut
 */
export function showPage(server, signal, signOut) {
  const pages = new Map([["ephemeral", { title: "Ephemeral calls", make: ephemeralView }]]);
  if (server.tenant === "operator") pages.set("tenants", { title: "All tenants", make: tenantsView });
  const links = [...pages].map(([name, { title }]) => element("a", { href: `#${name}` }, title));
  const fleet = new Fleet(signal);
  const tree = familyTree(fleet, element("div", { class: "links" }, ...links), signal);
  const main = element("main", {}, notice("Loading…"));
  const connection = element("span", { id: "connection", role: "status" }, "Connecting…");
  const outage = element("p", { id: "outage", hidden: "" }, "Reconnecting to the server. This page may be out of date.");
  // A narrow screen has room for the tree or the view, not both.
  const menu = button("Sandboxes", () => showTree(menu.ariaExpanded !== "true"), "menu");
  /** @type {{key: string, ending: AbortController, view: View} | undefined} */
  let shown;

  /** @param {boolean} isShown */
  function showTree(isShown) {
    menu.ariaExpanded = String(isShown);
  }

  /** @param {string} key @param {(signal: AbortSignal) => View} make */
  function show(key, make) {
    if (shown?.key !== key) {
      shown?.ending.abort();
      const ending = new AbortController();
      shown = { key, ending, view: make(ending.signal) };
      fill(main, shown.view.element);
    }
    return shown.view;
  }

  function render() {
    if (signal.aborted) return;
    const status = fleet.isLive ? "Live" : "Reconnecting…";
    if (connection.textContent !== status) connection.textContent = status;
    connection.className = fleet.isLive ? "badge ok" : "badge warning";
    outage.hidden = fleet.isLive || !fleet.isLoaded;
    if (fleet.isLoaded) renderView();
  }

  function renderView() {
    const [oldest] = fleet.sandboxes.keys();
    if (!location.hash && oldest) history.replaceState(null, "", `#${oldest}`);
    const key = location.hash.slice(1);
    const sandbox = fleet.sandboxes.get(key);
    const page = pages.get(key);
    tree.render(sandbox?.id);
    links.forEach((link) => (link.ariaCurrent = link.hash === location.hash ? "page" : null));
    document.title = [sandbox ? nameOf(sandbox) : page?.title, "agentic-sandbox"].filter(Boolean).join(" · ");
    if (sandbox) {
      show(key, (ending) => sandboxView(sandbox, fleet, ending)).update?.(sandbox);
    } else if (page) {
      show(key, page.make);
    } else if (oldest) {
      show("gone", () => ({ element: notice("This sandbox is gone", element("p", {}, "Choose another from the list.")) }));
    } else if (fleet.isLive) {
      // The next sandbox is then shown as soon as it exists.
      history.replaceState(null, "", location.pathname);
      show("welcome", () => ({ element: welcome() }));
    }
  }

  function closeTree() {
    if (menu.checkVisibility() && menu.ariaExpanded === "true") menu.focus();
    showTree(false);
  }

  showTree(false);
  fleet.addEventListener("change", oncePerFrame(render));
  tree.element.addEventListener("wanted", () => showTree(true));
  tree.element.addEventListener("chosen", closeTree);
  links.forEach((link) => link.addEventListener("click", closeTree));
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
        menu,
      ),
      outage,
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
