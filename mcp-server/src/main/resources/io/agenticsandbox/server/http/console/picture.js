/** @import { Entry } from "./types.js" */
import { button, element } from "./dom.js";
import { moment } from "./format.js";

// Formats that cannot hold a script.
const SAFE_TYPES = ["image/png", "image/jpeg"];

/** A log's picture, which a click enlarges. @param {Entry} entry */
export function picture(entry) {
  if (!SAFE_TYPES.includes(entry.media_type ?? "")) {
    return element("p", { class: "muted" }, `A picture of the type ${entry.media_type} is not shown.`);
  }
  const image = element("img", {
    src: `data:${entry.media_type};base64,${entry.data}`,
    alt: `Plot of ${moment(entry.time)}`,
  });
  const frame = button("", () => enlarge(image), "picture");
  frame.append(image);
  return frame;
}

/** @param {HTMLImageElement} image */
function enlarge(image) {
  const dialog = element("dialog", { class: "enlarged", "aria-label": image.alt }, image.cloneNode());
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
