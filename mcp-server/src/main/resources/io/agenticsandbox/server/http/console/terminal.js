import { button, element, fill, notice, problem } from "./dom.js";
import { openScreen } from "./screen.js";
import { Shell } from "./shell.js";

// For a touch keyboard, which has none of these.
const KEYS = { "Ctrl-C": "\x03", Tab: "\t", Esc: "\x1b", "↑": "\x1b[A", "↓": "\x1b[B" };

/**
 * A shell keeps its sandbox busy, so it opens only on request.
 *
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function terminal(id, signal) {
  const pane = element("div", { class: "pane" });
  let current = new AbortController();

  async function open() {
    current.abort();
    const mine = (current = new AbortController()).signal;
    const shell = new Shell(id);
    const holder = element("div", { class: "screen" });
    const hint = element("span", { class: "hint muted grows" }, "Shift+Tab leaves the terminal.");
    const keys = Object.entries(KEYS).map(([label, key]) => button(label, () => shell.type(key), "key"));
    // The touch keyboard would close if the button took the focus.
    keys.forEach((key) => key.addEventListener("pointerdown", (event) => event.preventDefault()));
    const toolbar = element(
      "div",
      { class: "toolbar" },
      hint,
      ...keys,
      button("Close", () => shell.close()),
    );
    fill(pane, toolbar, element("div", { class: "bezel" }, holder));
    mine.addEventListener("abort", () => shell.close());
    try {
      const screen = await openScreen(holder, mine);
      const size = () => ({ rows: screen.rows, columns: screen.cols });
      screen.onData((keys) => shell.type(keys));
      screen.onResize(() => shell.resize(size()));
      screen.focus();
      const code = await shell.run(size(), (bytes) => new Promise((done) => screen.write(bytes, done)));
      hint.textContent = `The shell ended with code ${code}.`;
    } catch (error) {
      fill(hint, problem(error));
    }
    hint.classList.remove("hint");
    fill(toolbar, hint, button("Open again", open));
  }

  signal.addEventListener("abort", () => current.abort());
  fill(
    pane,
    notice(
      "A shell in this sandbox",
      element("p", {}, "It shares the agent's files, and ends when you choose another sandbox."),
      button("Open a terminal", open, "primary"),
    ),
  );
  return { element: pane };
}
