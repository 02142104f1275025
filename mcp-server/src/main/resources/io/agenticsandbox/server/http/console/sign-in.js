import { element, problem } from "./dom.js";

/**
 * Fills the page with the prompt.
 *
 * @param {boolean} wasRefused
 * @returns {Promise<string>}
 */
export function askForToken(wasRefused) {
  // A header can carry nothing but this pattern.
  const input = element("input", {
    id: "token",
    type: "password",
    required: "",
    pattern: "[ -~]+",
    autocomplete: "off",
  });
  const form = element(
    "form",
    { class: "sign-in" },
    element("img", { src: "console/icon.svg", alt: "" }),
    element("h1", {}, "agentic-sandbox"),
    element("p", {}, "Use the token that the server showed at its start, or a tenant's. Only this tab keeps it."),
    element("label", { for: "token" }, "Token"),
    input,
    wasRefused && problem("The server does not accept that token."),
    element("button", { class: "primary" }, "Sign in"),
  );
  document.title = "agentic-sandbox";
  document.body.replaceChildren(form);
  input.focus();
  return new Promise((resolve) =>
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      resolve(input.value.trim());
    }),
  );
}
