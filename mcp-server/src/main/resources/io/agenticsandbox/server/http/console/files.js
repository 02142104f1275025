/** @import { FolderEntry, FolderPage } from "./types.js" */
import { Refusal } from "./api.js";
import { button, element, fill, notice, problem } from "./dom.js";
import { download, preview } from "./file-content.js";
import { size } from "./format.js";
import { requestIfRunning } from "./while-running.js";

/**
 * A folder beside one of its files.
 *
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function files(id, signal) {
  const trail = element("div", { class: "trail grows" });
  const failure = element("div");
  const loading = notice("Loading…");
  const listing = element("div", { class: "listing scrolls" }, loading);
  const viewer = element("div", { class: "viewer pane" }, notice("Choose a file"));
  let folder = "/workspace";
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
    folder = path;
    drawTrail();
    fill(
      listing,
      offset > 1 && button("Back to the first", () => openFolder(path), "quiet"),
      ...page.entries.map(row),
      page.entries.length === 0 && notice("This folder is empty"),
      next ? button("Next entries", () => openFolder(path, next), "quiet") : null,
    );
    listing.scrollTo(0, 0);
    if (hadFocus) listing.querySelector("button")?.focus();
  }

  /** @param {string} path */
  function openFolder(path, offset = 1) {
    return attempt((signal) => list(path, offset, signal));
  }

  /** @param {string} path @param {AbortSignal} signal */
  async function view(path, signal) {
    const content = await preview(id, path, signal);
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
  }

  /** @param {string} path */
  function save(path) {
    return download(id, path, signal).catch((error) => fill(failure, problem(error)));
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
  return element(
    "div",
    { class: "pane" },
    element(
      "div",
      { class: "toolbar" },
      trail,
      button("Refresh", () => openFolder(folder)),
      button("Download folder", () => save(folder)),
    ),
    failure,
    element("div", { class: "split" }, listing, viewer),
  );
}
