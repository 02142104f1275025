import { pathOf, request } from "./api.js";
import { serverSentEvents } from "./streams.js";
import { requestIfRunning } from "./while-running.js";

// In code points, of which each may count twice towards the server's 65,536.
const MAX_INPUT_LENGTH = 16_384;

/** @typedef {{rows: number, columns: number}} Size */

/** One shell in a sandbox. Requests could overtake each other, so only one is under way at a time. */
export class Shell {
  #id;
  #ending = new AbortController();
  #path = "";
  /** @type {string[]} */
  #keys = [];
  /** @type {Size | undefined} */
  #size;
  #isSending = false;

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
    const signal = this.#ending.signal;
    try {
      const response = await requestIfRunning(this.#id, "/terminals", { method: "POST", body: size, signal });
      for await (const { name, data } of serverSentEvents(response)) {
        if (name === "result") return data.exit_code;
        if (name === "error") throw new Error(data.error.message);
        if (name === "screen") await draw(Uint8Array.from(atob(data.data), (character) => character.charCodeAt(0)));
        if (name === "terminal") {
          this.#path = `${pathOf(this.#id)}/terminals/${data.terminal}`;
          void this.#send();
        }
      }
      throw new Error("The connection has ended.");
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      this.close();
    }
  }

  /** @param {string} keys */
  type(keys) {
    this.#keys = this.#keys.concat([...keys]);
    void this.#send();
  }

  /** @param {Size} size */
  resize(size) {
    this.#size = size;
    void this.#send();
  }

  close() {
    this.#ending.abort(new Error("The terminal is closed."));
  }

  async #send() {
    if (this.#isSending || !this.#path) return;
    this.#isSending = true;
    try {
      while (this.#keys.length > 0 || this.#size) {
        const body = { ...this.#size, input: this.#keys.splice(0, MAX_INPUT_LENGTH).join("") || undefined };
        this.#size = undefined;
        await request(this.#path, { method: "POST", body, signal: this.#ending.signal });
      }
      this.#isSending = false;
    } catch (error) {
      // With some keys lost, the rest could spell another command.
      this.#ending.abort(error);
    }
  }
}
