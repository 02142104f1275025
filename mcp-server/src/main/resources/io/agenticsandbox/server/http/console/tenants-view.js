/** @import { TenantSandbox } from "./types.js" */
import { json, pathOf, request } from "./api.js";
import { confirm } from "./confirm.js";
import { button, element, fill, problem } from "./dom.js";
import { saveAs } from "./file-content.js";
import { duration, size } from "./format.js";
import { pause, untilVisible } from "./streams.js";
import { toneOf } from "./tones.js";

const INTERVAL_MS = 2000;
const MAX_ROWS = 500;
const TITLES = ["Tenant", "Sandbox", "State", "CPU", "CPU time", "Memory", ""];

/** The operator's table of every tenant's sandboxes. @param {AbortSignal} signal */
export function tenantsView(signal) {
  const body = element("tbody");
  const summary = element("p", { class: "muted" });
  const failure = element("div");
  /** Rows outlast a refresh, so that the focus does too. @type {Map<string, ReturnType<typeof row>>} */
  const rows = new Map();

  /** @param {unknown} error */
  const report = (error) => fill(failure, problem(error));

  async function refresh() {
    /** @type {{sandboxes: TenantSandbox[]}} */
    const { sandboxes } = await json("/admin/sandboxes", { signal });
    const running = sandboxes.filter((one) => one.usage);
    const shown = [...running, ...sandboxes.filter((one) => !one.usage)].slice(0, MAX_ROWS);
    const ids = new Set(shown.map((one) => one.id));
    for (const [id, old] of rows) {
      if (!ids.has(id) && rows.delete(id)) old.element.remove();
    }
    for (const sandbox of shown) {
      const current = rows.get(sandbox.id) ?? row(sandbox, report);
      if (!rows.has(sandbox.id)) body.append(current.element);
      rows.set(sandbox.id, current);
      current.update(sandbox);
    }
    const cut = shown.length < sandboxes.length ? ` The first ${MAX_ROWS} are shown.` : "";
    summary.textContent = `${running.length} running of ${sandboxes.length}. Their files and output stay private.${cut}`;
  }

  async function poll() {
    // The page already says when the server does not answer.
    for (; !signal.aborted; await pause(INTERVAL_MS).then(untilVisible)) await refresh().catch(() => {});
  }

  async function downloadUsage() {
    saveAs("usage.csv", await (await request("/admin/usage")).blob());
  }

  void poll();
  const heading = element(
    "div",
    { class: "heading" },
    element("div", { class: "title grows" }, element("h2", {}, "All tenants")),
    button("Download usage (CSV)", () => downloadUsage().catch(report)),
  );
  const head = element("thead", {}, element("tr", {}, ...TITLES.map((title) => element("th", {}, title))));
  return {
    element: element(
      "article",
      {},
      element("div", { class: "top" }, heading, summary, failure),
      element("div", { class: "scrolls" }, element("table", { class: "tenants" }, head, body)),
    ),
  };
}

/** @param {TenantSandbox} sandbox @param {(error: unknown) => void} report */
function row({ id, name, tenant }, report) {
  const [state, share, time, memory] = [element("span"), element("td"), element("td"), element("td")];
  /** @type {{seconds: number, at: number} | undefined} */
  let previous;

  /** @param {string} verb @param {string} consequence @param {string} method @param {string} route */
  async function end(verb, consequence, method, route) {
    if (await confirm(`${verb} ${name ?? id} of ${tenant}, with its descendants?`, consequence, verb)) {
      await request(`/admin${pathOf(id)}${route}`, { method }).catch(report);
    }
  }

  const stop = button("Stop", () => end("Stop", "Its processes end. Its files stay.", "POST", "/stop"));
  const remove = button("Delete", () => end("Delete", "Its files are deleted too.", "DELETE", ""), "danger");
  const cells = [element("td", {}, tenant), element("td", { title: id }, name ?? id), element("td", {}, state)];
  return {
    element: element("tr", {}, ...cells, share, time, memory, element("td", { class: "actions" }, stop, remove)),
    /** @param {TenantSandbox} current */
    update({ usage, ...current }) {
      const at = performance.now() / 1000;
      const cores = usage && previous && Math.max(0, usage.cpu_seconds - previous.seconds) / (at - previous.at);
      previous = usage && { seconds: usage.cpu_seconds, at };
      state.textContent = current.state;
      state.className = `badge ${toneOf(current.state)}`;
      share.textContent = cores === undefined ? "" : `${Math.round(100 * cores)}%`;
      time.textContent = usage ? duration(1000 * usage.cpu_seconds) : "";
      memory.textContent = usage ? `${size(usage.memory_bytes)} of ${size(current.memory_bytes)}` : "";
      stop.disabled = current.state === "stopped" || current.state === "failed";
    },
  };
}
