/** @import { Pane } from "./types.js" */
import { element, notice } from "./dom.js";
import { moment } from "./format.js";
import { picture } from "./picture.js";

const MAX_PLOTS = 24;

/** The latest pictures, newest first. @returns {Pane} */
export function plots() {
  const gallery = element("div", { class: "gallery" });
  const empty = notice("No plots yet", element("p", {}, "Pictures that its code draws are collected here."));
  return {
    element: element("div", { class: "scrolls" }, empty, gallery),
    add(entry) {
      if (entry.type !== "image") return;
      empty.remove();
      gallery.prepend(
        element("figure", {}, picture(entry), element("figcaption", { class: "muted" }, moment(entry.time))),
      );
      gallery.children[MAX_PLOTS]?.remove();
    },
    count: () => gallery.childElementCount,
  };
}
