const TOKEN = "agentic-sandbox.token";

/** The server's refusal. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Fires `denied` when the server wants another token. */
export const access = new EventTarget();

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(TOKEN);
  else sessionStorage.setItem(TOKEN, token);
}

/**
 * @param {string} path below /api/v1
 * @param {{method?: string, query?: Record<string, string>, body?: object, signal?: AbortSignal}} [options]
 */
export async function request(path, { method = "GET", query = {}, body, signal } = {}) {
  const url = urlOf(path, query);
  const headers = new Headers(body && { "Content-Type": "application/json" });
  if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(TOKEN)}`);
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" }).catch(
    (cause) => {
      throw signal?.aborted ? cause : new Error("The server does not answer.", { cause });
    },
  );
  if (response.ok) return response;
  // A proxy's refusal need not be JSON.
  const refusal = await response.json().catch(() => null);
  if (response.status === 401) access.dispatchEvent(new Event("denied"));
  throw new Refusal(response.status, refusal?.error?.message ?? `The server answered ${response.status}.`);
}

/** A WebSocket takes no header, so the token is offered as a subprotocol. @param {string} path @param {Record<string, string>} [query] */
export function openSocket(path, query = {}) {
  const bytes = new TextEncoder().encode(sessionStorage.getItem(TOKEN) ?? "");
  const token = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const socket = new WebSocket(urlOf(path, query).href.replace(/^http/, "ws"), ["agentic-sandbox", `bearer.${token}`]);
  socket.binaryType = "arraybuffer";
  return socket;
}

/** @param {string} path @param {Record<string, string>} query */
function urlOf(path, query) {
  const url = new URL(`api/v1${path}`, location.href);
  url.search = new URLSearchParams(query).toString();
  return url;
}

/** @template Result @param {Parameters<typeof request>} call @returns {Promise<Result>} */
export async function json(...call) {
  return (await request(...call)).json();
}

/** @param {string} id */
export function pathOf(id) {
  return `/sandboxes/${encodeURIComponent(id)}`;
}
