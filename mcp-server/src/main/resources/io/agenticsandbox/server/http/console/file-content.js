import { element, notice } from "./dom.js";
import { plain, size } from "./format.js";
import { requestIfRunning } from "./while-running.js";

const MAX_PREVIEW_LENGTH = 256 << 10;
const DOWNLOAD_START_MS = 60_000;

/** A file's beginning as text, whatever its name says. @param {string} id @param {string} path @param {AbortSignal} signal */
export async function preview(id, path, signal) {
  const reader = (await requestIfRunning(id, "/files", { query: { path }, signal })).body?.getReader();
  const decoder = new TextDecoder();
  let text = "";
  let length = 0;
  while (reader && length <= MAX_PREVIEW_LENGTH) {
    const { value } = await reader.read();
    if (!value) break;
    text += decoder.decode(value.subarray(0, MAX_PREVIEW_LENGTH - length), { stream: true });
    length += value.length;
  }
  await reader?.cancel();
  if (length === 0) return notice("This file is empty");
  if (text.includes("\0")) return notice("This file is not text", element("p", {}, "Download it to see it."));
  return element(
    "div",
    { class: "scrolls", tabindex: "0" },
    length > MAX_PREVIEW_LENGTH && element("p", { class: "muted" }, `Only the first ${size(MAX_PREVIEW_LENGTH)} are shown.`),
    element("pre", {}, plain(text)),
  );
}

/**
 * A plain link could not carry the token, so the page fetches the content.
 *
 * @param {string} id
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(bytes: number) => void} progress
 * @returns {Promise<string>} which files of a folder were left out, if any
 */
export async function download(id, path, signal, progress) {
  const response = await requestIfRunning(id, "/files", { query: { path, skip_unreadable: "true" }, signal });
  let received = 0;
  const counter = new TransformStream({
    transform(piece, controller) {
      progress((received += piece.length));
      controller.enqueue(piece);
    },
  });
  const content = await new Response(response.body?.pipeThrough(counter)).blob();
  const isFolder = response.headers.get("Content-Type") === "application/x-tar";
  saveAs((path.split("/").pop() || "root") + (isFolder ? ".tar" : ""), content);
  return decodeURIComponent(response.headers.get("Sandbox-Notice") ?? "");
}

/** @param {string} name @param {Blob} content */
export function saveAs(name, content) {
  // A blob's URL has this page's origin, so its type must be one that no browser renders.
  const url = URL.createObjectURL(content.slice(0, content.size, "application/octet-stream"));
  element("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_START_MS);
}
