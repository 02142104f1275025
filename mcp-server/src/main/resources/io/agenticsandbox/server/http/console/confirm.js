import { button, element } from "./dom.js";

/**
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirm(question, consequence, verb) {
  const dialog = element("dialog", { "aria-labelledby": "question" });
  dialog.append(
    element("h2", { id: "question" }, question),
    element("p", {}, consequence),
    // The first button gets the focus, so a stray Enter does no harm.
    element(
      "div",
      { class: "actions" },
      button("Cancel", () => dialog.close()),
      button(verb, () => dialog.close(verb), "primary danger"),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === verb);
    }),
  );
}
