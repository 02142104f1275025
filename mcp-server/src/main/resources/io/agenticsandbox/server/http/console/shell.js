import { openSocket, pathOf } from "./api.js";
import { requireRunning } from "./while-running.js";

/** Starts the sandbox's own shell. */
export const SHELL_COMMAND = 'exec "$0"';

const WINDOW_MESSAGES = 2;
const MAX_MESSAGE_BYTES = 64 << 10;
// More than this in a second is too much for a person to read.
const FLOOD_BYTES = 50_000;
const SKIP_MS = 2000;
const KEPT_BYTES = 512;

/** @typedef {{rows: number, columns: number}} Size */

/** One shell in a sandbox, on a stream. */
export class Shell {
  #id;
  /** @type {WebSocket | undefined} */
  #socket;
  /** What is typed before the shell has started. @type {(string | Uint8Array<ArrayBuffer>)[] | undefined} */
  #waiting = [];
  #isClosed = false;
  #recentBytes = 0;
  #lastOutputAt = 0;
  #skipsUntil = 0;

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
  }

  /**
   * @param {Size} size
   * @param {(bytes: Uint8Array) => Promise<void>} draw is awaited, so that a flood waits in the sandbox
   * @returns {Promise<number>} the exit code
   */
  async run(size, draw) {
    await requireRunning(this.#id);
    if (this.#isClosed) throw new Error("The terminal is closed.");
    const socket = (this.#socket = openSocket(`${pathOf(this.#id)}/stream`));
    const request = { command: SHELL_COMMAND, tty: true, env: { TERM: "xterm-256color" }, window: WINDOW_MESSAGES };
    return new Promise((resolve, reject) => {
      socket.onopen = () => socket.send(JSON.stringify({ ...request, ...size }));
      socket.onclose = () => reject(new Error(this.#isClosed ? "The terminal is closed." : "The connection has ended."));
      socket.onmessage = async ({ data }) => {
        if (typeof data !== "string") {
          await draw(this.#toDraw(new Uint8Array(data, 1)));
          this.#send(JSON.stringify({ type: "ack" }));
          return;
        }
        const message = JSON.parse(data);
        if (message.type === "exit") resolve(message.exit_code);
        if (message.type === "error") reject(new Error(message.error.message));
        if (message.type === "started") {
          this.#waiting?.forEach((early) => socket.send(early));
          this.#waiting = undefined;
        }
      };
    });
  }

  /** @param {string} keys */
  type(keys) {
    if (keys === "\x03" && this.#countOutput(0) > FLOOD_BYTES) this.#skipsUntil = performance.now() + SKIP_MS;
    else this.#skipsUntil = 0;
    const bytes = new TextEncoder().encode(keys);
    for (let start = 0; start < bytes.length; start += MAX_MESSAGE_BYTES) {
      this.#send(bytes.subarray(start, start + MAX_MESSAGE_BYTES));
    }
  }

  /** @param {Size} size */
  resize(size) {
    this.#send(JSON.stringify({ type: "resize", ...size }));
  }

  close() {
    this.#isClosed = true;
    this.#socket?.close();
  }

  /** After Ctrl-C has stopped a flood, what was already on its way is skipped. @param {Uint8Array} bytes */
  #toDraw(bytes) {
    this.#countOutput(bytes.length);
    return performance.now() < this.#skipsUntil ? bytes.subarray(-KEPT_BYTES) : bytes;
  }

  /** The bytes of about the last second. @param {number} count */
  #countOutput(count) {
    const now = performance.now();
    this.#recentBytes = count + this.#recentBytes * Math.exp((this.#lastOutputAt - now) / 1000);
    this.#lastOutputAt = now;
    return this.#recentBytes;
  }

  /** @param {string | Uint8Array<ArrayBuffer>} message */
  #send(message) {
    if (this.#waiting) this.#waiting.push(message);
    else if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(message);
  }
}
