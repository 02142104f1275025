/**
 * What the console uses of xterm.js.
 *
 * @typedef {object} Xterm
 * @property {number} rows
 * @property {number} cols
 * @property {(parent: HTMLElement) => void} open
 * @property {(columns: number, rows: number) => void} resize
 * @property {(bytes: Uint8Array, done: () => void) => void} write
 * @property {(listener: (keys: string) => void) => void} onData
 * @property {(listener: (key: {domEvent: KeyboardEvent}) => void) => void} onKey
 * @property {(listener: () => void) => void} onResize
 * @property {(isForTerminal: (event: KeyboardEvent) => boolean) => void} attachCustomKeyEventHandler
 * @property {() => void} focus
 * @property {() => void} dispose
 */

// The server takes it from a webjar.
const LIBRARY = "./xterm.js";

// The page's policy forbids all markup from scripts, and xterm.js fills its empty rows with this much.
Reflect.get(window, "trustedTypes")?.createPolicy("default", {
  createHTML: (/** @type {string} */ markup) => (markup === "&nbsp;" ? markup : null),
});

/**
 * An xterm.js that fills its holder until the signal ends it.
 *
 * @param {HTMLElement} holder
 * @param {AbortSignal} signal
 */
export async function openScreen(holder, signal) {
  await import(LIBRARY);
  signal.throwIfAborted();
  const style = getComputedStyle(holder);
  /** @type {Xterm} */
  const screen = new (Reflect.get(window, "Terminal"))({
    // The other renderer needs inline styles, which the policy forbids.
    rendererType: "canvas",
    screenReaderMode: true,
    scrollback: 5000,
    fontFamily: style.fontFamily,
    fontSize: 13,
    theme: { background: style.backgroundColor, foreground: style.color },
  });
  screen.open(holder);
  // In the screen reader's mode, Ctrl+D and the like would reach the browser too.
  screen.onKey(({ domEvent }) => domEvent.ctrlKey && domEvent.preventDefault());
  // The way out for someone without a mouse.
  holder.querySelector(".xterm")?.removeAttribute("tabindex");
  screen.attachCustomKeyEventHandler((event) => !(event.key === "Tab" && event.shiftKey));

  function fit() {
    const grid = holder.querySelector(".xterm-screen");
    if (!grid?.clientWidth || !holder.clientWidth) return;
    const scrollbar = 16;
    const columns = Math.floor(((holder.clientWidth - scrollbar) * screen.cols) / grid.clientWidth);
    screen.resize(
      Math.max(2, columns),
      Math.max(1, Math.floor((holder.clientHeight * screen.rows) / grid.clientHeight)),
    );
  }

  const sizes = new ResizeObserver(fit);
  sizes.observe(holder);
  fit();
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    screen.dispose();
  });
  return screen;
}
