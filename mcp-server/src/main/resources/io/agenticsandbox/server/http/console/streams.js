/** @import { Entry } from "./types.js" */
import { request } from "./api.js";

// The server sends a heartbeat every second, so a longer silence is a dead connection.
const MAX_SILENCE_MS = 20_000;
const FIRST_PAUSE_MS = 250;
const MAX_PAUSE_MS = 4000;

/** @param {Response} response */
export async function* lines(response) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const pieces = read.value.split("\n");
    pieces[0] = rest + pieces[0];
    rest = pieces.pop() ?? "";
    yield* pieces;
  }
}

/** The server puts each event's data, which is JSON, on one line. @param {Response} response */
export async function* serverSentEvents(response) {
  let name = "";
  for await (const line of lines(response)) {
    if (line.startsWith("event: ")) name = line.slice("event: ".length);
    if (line.startsWith("data: ")) yield { name, data: JSON.parse(line.slice("data: ".length)) };
  }
}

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
 * Reads lines of JSON, and connects again whenever they end. A hidden page lets go of its connection, because a browser
 * has only six for a server, for all of its tabs together.
 *
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {object} reader
 * @param {() => Record<string, string>} [reader.query] asked before each connection
 * @param {() => void} reader.opened
 * @param {(entry: Entry) => void} reader.received
 * @param {(error: unknown) => void} reader.lost
 */
export async function follow(path, signal, { query, opened, received, lost }) {
  let wait = FIRST_PAUSE_MS;
  for (await untilVisible(); !signal.aborted; await untilVisible()) {
    const connection = new AbortController();
    const close = () => connection.abort();
    let heardAt = performance.now();
    const watchdog = setInterval(() => performance.now() - heardAt > MAX_SILENCE_MS && close(), 1000);
    signal.addEventListener("abort", close, { signal: connection.signal });
    document.addEventListener("visibilitychange", close, { signal: connection.signal });
    try {
      const response = await request(path, { query: query?.(), signal: connection.signal });
      opened();
      for await (const line of lines(response)) {
        heardAt = performance.now();
        wait = FIRST_PAUSE_MS;
        if (line) received(JSON.parse(line));
      }
      throw new Error("The server ended the stream.");
    } catch (error) {
      if (!signal.aborted && !document.hidden) lost(error);
    } finally {
      clearInterval(watchdog);
      close();
    }
    await pause(wait);
    wait = Math.min(2 * wait, MAX_PAUSE_MS);
  }
}
