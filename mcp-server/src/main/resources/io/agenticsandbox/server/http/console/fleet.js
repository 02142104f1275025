/** @import { Entry, Sandbox } from "./types.js" */
import { json } from "./api.js";
import { SHELL_COMMAND } from "./shell.js";
import { follow, pause } from "./streams.js";

const LISTING_PAUSE_MS = 300;
const RETRY_PAUSE_MS = 2000;
// The calls that change a sandbox's description.
const CHANGES = ["set", "expose_port", "withdraw_port"];
// Calls that only look. They say nothing about how the agent's work went.
const READS = /^(read_file|download|stat|list.*|watch.*|connect|attach|shell)$/;

/** The tenant's sandboxes, kept current. Fires `change`. */
export class Fleet extends EventTarget {
  /** Oldest first. @type {Map<string, Sandbox>} */
  sandboxes = new Map();
  /** By sandbox, since the page was opened. @type {Map<string, Entry>} */
  lastCalls = new Map();
  isLoaded = false;
  isLive = false;
  #isConnected = false;
  #isStale = false;
  #isListing = false;
  #signal;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    super();
    this.#signal = signal;
    void follow("/events", signal, {
      // Listing only once the stream is open leaves no gap for a change to fall into.
      opened: () => {
        this.#isConnected = true;
        void this.refresh();
      },
      received: (event) => this.#receive(event),
      lost: () => {
        this.#isConnected = this.isLive = false;
        this.#announce();
      },
    });
  }

  /** An event does not hold its sandbox, and one listing serves a whole burst of them. */
  async refresh() {
    this.#isStale = true;
    if (this.#isListing) return;
    this.#isListing = true;
    while (this.#isStale && this.#isConnected && !this.#signal.aborted) {
      this.#isStale = false;
      try {
        await this.#list();
        this.isLive = this.#isConnected;
      } catch {
        this.#isStale = true;
        this.isLive = false;
      }
      this.#announce();
      await pause(this.isLive ? LISTING_PAUSE_MS : RETRY_PAUSE_MS);
    }
    this.#isListing = false;
  }

  /** @param {string} id @returns {number} */
  countDescendants(id) {
    return [...this.sandboxes.values()].filter((one) => this.ancestorsOf(one).some((above) => above.id === id)).length;
  }

  /** The root first. @param {Sandbox} sandbox @returns {Sandbox[]} */
  ancestorsOf(sandbox) {
    const parent = this.sandboxes.get(sandbox.parent ?? "");
    return parent ? [...this.ancestorsOf(parent), parent] : [];
  }

  async #list() {
    /** @type {{sandboxes: Sandbox[]}} */
    const listing = await json("/sandboxes", { query: { all_namespaces: "true" }, signal: this.#signal });
    this.sandboxes = new Map(listing.sandboxes.map((sandbox) => [sandbox.id, sandbox]));
    this.isLoaded = true;
    // A call may be newer than the listing, which the next one settles.
    if (!this.#isStale) this.lastCalls = new Map([...this.lastCalls].filter(([id]) => this.sandboxes.has(id)));
  }

  /** @param {Entry} event */
  #receive(event) {
    if (event.type === "call" && event.sandbox && !READS.test(event.operation ?? "") && event.input !== SHELL_COMMAND) {
      this.lastCalls.set(event.sandbox, event);
      this.#announce();
    }
    if (event.type === "sandbox.deleted") this.lastCalls.delete(event.sandbox ?? "");
    if (event.type.startsWith("sandbox.") || CHANGES.includes(event.operation ?? "")) void this.refresh();
  }

  #announce() {
    if (!this.#signal.aborted) this.dispatchEvent(new Event("change"));
  }
}
