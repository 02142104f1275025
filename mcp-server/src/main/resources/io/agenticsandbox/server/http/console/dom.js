/** @typedef {Node | string | false | null | undefined} Child */

/**
 * The only way in which the console makes elements. A string becomes a text node, never markup.
 *
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  fill(made, ...children);
  return made;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** @param {string} label @param {() => unknown} action */
export function button(label, action, style = "") {
  const made = element("button", { type: "button", class: style }, label);
  made.addEventListener("click", action);
  return made;
}

/** What stands in place of content that is missing. @param {string} title @param {Child[]} rest */
export function notice(title, ...rest) {
  return element("div", { class: "notice" }, element("h3", {}, title), ...rest);
}

/** @param {unknown} error */
export function problem(error) {
  return element("p", { class: "problem", role: "alert" }, error instanceof Error ? error.message : String(error));
}

/** Gives a function that runs the work before the next paint, once however often it is called. @param {() => void} work */
export function oncePerFrame(work) {
  let isDue = false;
  return () => {
    if (!isDue) {
      isDue = true;
      requestAnimationFrame(() => {
        isDue = false;
        work();
      });
    }
  };
}
