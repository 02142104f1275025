/** @import { FolderEntry, FolderPage, Pane } from "./types.js" */
import { Refusal } from "./api.js";
import { button, element, fill, notice, problem } from "./dom.js";
import { download, preview } from "./file-content.js";
import { size } from "./format.js";
import { requestIfRunning } from "./while-running.js";

const RELOAD_DELAY_MS = 300;
// Calls after which the files may be different.
const CHANGES = /^(exec|code|write|edit|copy|move|remove|make|process|checkpoint|changes)/;

/**
 * A folder beside one of its files.
 *
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {Pane}
 */
export function files(id, signal) {
  const trail = element("div", { class: "trail grows" });
  const failure = element("div");
  const loading = notice("Loading…");
  const listing = element("div", { class: "listing scrolls" }, loading);
  const viewer = element("div", { class: "viewer pane" }, notice("Choose a file"));
  const status = element("div", { class: "transfer", role: "status" });
  let folder = "/workspace";
  let firstEntry = 1;
  let viewed = "";
  let reloading = 0;
  let reading = new AbortController();

  /** Only the latest choice may draw. @param {(signal: AbortSignal) => Promise<void>} work */
  async function attempt(work) {
    reading.abort();
    const mine = (reading = new AbortController()).signal;
    fill(failure);
    await work(mine).catch((error) => mine.aborted || fill(failure, problem(error)));
  }

  /** @param {string} path @param {number} offset @param {AbortSignal} signal */
  async function list(path, offset, signal) {
    /** @type {FolderPage} */
    const page = await (
      await requestIfRunning(id, "/entries", { query: { path, offset: String(offset) }, signal })
    ).json();
    const hadFocus = listing.contains(document.activeElement) || trail.contains(document.activeElement);
    const next = page.next_offset;
    const isReload = folder === path && firstEntry === offset;
    const focused = document.activeElement?.querySelector(".name")?.textContent;
    folder = path;
    firstEntry = offset;
    drawTrail();
    fill(
      listing,
      offset > 1 && button("Back to the first", () => openFolder(path), "quiet"),
      ...page.entries.map(row),
      page.entries.length === 0 && notice("This folder is empty"),
      next ? button("Next entries", () => openFolder(path, next), "quiet") : null,
    );
    if (!isReload) listing.scrollTo(0, 0);
    const same = [...listing.querySelectorAll(".name")].find((name) => isReload && name.textContent === focused);
    if (hadFocus) (same?.closest("button") ?? listing.querySelector("button"))?.focus();
  }

  /** @param {string} path */
  function openFolder(path, offset = 1) {
    return attempt((signal) => list(path, offset, signal));
  }

  /** @param {string} path @param {AbortSignal} signal */
  async function view(path, signal) {
    const content = await preview(id, path, signal);
    const scrolled = viewed === path ? (viewer.querySelector(".scrolls")?.scrollTop ?? 0) : 0;
    viewed = path;
    const name = element("code", { class: "grows" }, path);
    fill(
      viewer,
      element(
        "div",
        { class: "toolbar" },
        name,
        button("Download", () => save(path)),
      ),
      content,
    );
    content.scrollTo(0, scrolled);
  }

  function reload() {
    return attempt(async (signal) => {
      await list(folder, firstEntry, signal);
      if (!viewed) return;
      await view(viewed, signal).catch((error) => {
        if (!(error instanceof Refusal)) throw error;
        fill(viewer, notice("This file cannot be shown any more", element("p", {}, error.message)));
      });
    });
  }

  /** @param {string} path */
  async function save(path) {
    const cancelling = new AbortController();
    const amount = element("span", { class: "grows" }, `Downloading ${path}…`);
    const cancel = button("Cancel", () => cancelling.abort());
    fill(status, amount, cancel);
    try {
      const leftOut = await download(id, path, AbortSignal.any([signal, cancelling.signal]), (bytes) => {
        amount.textContent = `Downloading ${path}: ${size(bytes)}`;
      });
      fill(status, amount.textContent.replace("Downloading", "Downloaded"), leftOut && problem(leftOut));
    } catch (error) {
      fill(status, !cancelling.signal.aborted && problem(error));
    }
  }

  /** @param {FolderEntry} entry */
  function row(entry) {
    const path = `${folder === "/" ? "" : folder}/${entry.name}`;
    const open = async (/** @type {AbortSignal} */ signal) => {
      if (entry.type === "file") return view(path, signal);
      // A listing does not say where a link leads.
      await list(path, 1, signal).catch((error) =>
        entry.type === "link" && error instanceof Refusal ? view(path, signal) : Promise.reject(error),
      );
    };
    const item = button("", () => attempt(open), `entry ${entry.type === "directory" ? "folder" : ""}`);
    item.disabled = entry.type === "other";
    item.append(
      element("span", { class: "name grows" }, entry.name + (entry.type === "directory" ? "/" : "")),
      element("span", { class: "muted" }, entry.type === "file" ? size(entry.size) : entry.type === "link" && "link"),
    );
    return item;
  }

  function drawTrail() {
    const names = folder.split("/").filter(Boolean);
    const steps = names.map((name, index) => [`${name}/`, `/${names.slice(0, index + 1).join("/")}`]);
    fill(trail, ...[["/", "/"], ...steps].map(([label, path]) => button(label, () => openFolder(path), "quiet")));
  }

  signal.addEventListener("abort", () => reading.abort());
  drawTrail();
  void openFolder(folder).then(() => loading.remove());
  const pane = element(
    "div",
    { class: "pane" },
    element(
      "div",
      { class: "toolbar" },
      trail,
      button("Refresh", reload),
      button("Download folder", () => save(folder)),
    ),
    failure,
    status,
    element("div", { class: "split" }, listing, viewer),
  );
  return {
    element: pane,
    show: reload,
    add(entry) {
      const mayChange = entry.type === "process.ended" || (entry.type === "call" && CHANGES.test(entry.operation ?? ""));
      if (!mayChange || !pane.checkVisibility()) return;
      clearTimeout(reloading);
      reloading = window.setTimeout(() => signal.aborted || reload(), RELOAD_DELAY_MS);
    },
  };
}
