/** @import { Server } from "./types.js" */
import { Refusal, access, hasToken, json, setToken } from "./api.js";
import { notice, problem } from "./dom.js";
import { showPage } from "./page.js";
import { askForToken } from "./sign-in.js";
import { pause } from "./streams.js";

const RETRY_PAUSE_MS = 2000;

/** @returns {Promise<Server>} */
async function connect() {
  for (;;) {
    try {
      return await json("/server");
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) {
        const wasRefused = hasToken();
        setToken(null);
        setToken(await askForToken(wasRefused));
      } else {
        document.body.replaceChildren(notice("Connecting…", problem(error)));
        await pause(RETRY_PAUSE_MS);
      }
    }
  }
}

async function run() {
  for (;;) {
    const server = await connect();
    const session = new AbortController();
    await new Promise((end) => {
      access.addEventListener("denied", end, { signal: session.signal });
      showPage(server, session.signal, () => end(setToken(null)));
    });
    session.abort();
  }
}

void run();
