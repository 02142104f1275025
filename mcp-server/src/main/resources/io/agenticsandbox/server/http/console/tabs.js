/** @import { Pane } from "./types.js" */
import { element } from "./dom.js";

// Kept from one sandbox to the next, so that siblings are easy to compare.
let chosen = 0;

/** @param {Record<string, Pane>} panes by title */
export function tabs(panes) {
  const all = Object.entries(panes).map(([title, pane]) => {
    const name = title.toLowerCase();
    const count = element("span", { class: "count" });
    const tab = element("button", { role: "tab", id: `${name}-tab`, "aria-controls": name }, title, count);
    const panel = element("section", { role: "tabpanel", id: name, "aria-labelledby": tab.id }, pane.element);
    return { pane, count, tab, panel };
  });

  /** @param {number} index */
  function choose(index) {
    chosen = index;
    all.forEach(({ tab, panel }, other) => {
      tab.ariaSelected = String(other === index);
      tab.tabIndex = other === index ? 0 : -1;
      panel.hidden = other !== index;
    });
    all[index].pane.show?.();
  }

  all.forEach(({ tab }, index) => {
    tab.addEventListener("click", () => choose(index));
    tab.addEventListener("keydown", (event) => {
      const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      if (target === undefined) return;
      event.preventDefault();
      all.at(target % all.length)?.tab.focus();
    });
  });
  choose(chosen);

  return {
    element: element(
      "div",
      { class: "tabs" },
      element("div", { role: "tablist" }, ...all.map(({ tab }) => tab)),
      ...all.map(({ panel }) => panel),
    ),
    recount: () => all.forEach(({ pane, count }) => (count.textContent = String(pane.count?.() || ""))),
  };
}
