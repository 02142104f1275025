/** @import { Entry } from "./types.js" */
import { openSocket, request } from "./api.js";

// The server sends a heartbeat every second, so a longer silence is a dead connection.
const MAX_SILENCE_MS = 20_000;
const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 4000;

/** @param {number} milliseconds @returns {Promise<void>} */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export async function untilVisible() {
  while (document.hidden) {
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

/**
 * Reads events over a WebSocket, and connects again whenever it closes. A browser has only six HTTP connections to a
 * server for all its windows together, and WebSockets do not count among them.
 *
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {object} reader
 * @param {() => Record<string, string>} [reader.query] asked before each connection
 * @param {() => void} reader.opened
 * @param {(entry: Entry) => void} reader.received
 * @param {() => void} reader.lost
 */
export async function follow(path, signal, { query, opened, received, lost }) {
  let wait = FIRST_PAUSE_MS;
  while (!signal.aborted) {
    const socket = openSocket(path, query?.());
    const connection = new AbortController();
    await new Promise((end) => {
      let watchdog = setTimeout(end, MAX_SILENCE_MS);
      signal.addEventListener("abort", end, { signal: connection.signal });
      socket.onclose = end;
      socket.onopen = opened;
      socket.onmessage = ({ data }) => {
        clearTimeout(watchdog);
        watchdog = setTimeout(end, MAX_SILENCE_MS);
        wait = FIRST_PAUSE_MS;
        const entry = JSON.parse(data);
        if (entry.type) received(entry);
      };
    });
    connection.abort();
    socket.onopen = socket.onmessage = null;
    socket.close();
    if (signal.aborted) return;
    lost();
    // A page cannot see why a WebSocket was refused. This request shows a revoked token.
    await request("/server", { signal }).catch(() => {});
    await pause(wait);
    wait = Math.min(2 * wait, MAX_PAUSE_MS);
  }
}

/**
 * Follows a log across reconnections, and passes each entry on once.
 *
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {(entry: Entry) => void} received
 * @param {(newest: string) => Record<string, string>} [resume] the query that leaves out entries before this time
 */
export function followLog(path, signal, received, resume = () => ({})) {
  let newest = { id: 0, time: new Date(0).toISOString() };
  let seenUpTo = 0;
  void follow(path, signal, {
    query: () => ({ follow: "true", ...resume(newest.time) }),
    opened: () => (seenUpTo = newest.id),
    received(entry) {
      if (entry.id <= seenUpTo) return;
      if (entry.id > newest.id) newest = entry;
      received(entry);
    },
    lost() {}, // The page already says that it is reconnecting.
  });
}
