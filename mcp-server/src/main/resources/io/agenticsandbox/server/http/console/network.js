/** @import { Pane } from "./types.js" */
import { element, fill, oncePerFrame } from "./dom.js";
import { moment } from "./format.js";

const MAX_TARGETS = 200;

/** What it was refused, what it may reach, and what it exposes. @returns {Pane} */
export function network() {
  /** The most recent last. @type {Map<string, {times: number, last: string}>} */
  const refusals = new Map();
  const refused = element("div", { id: "refused" }, none("Its log holds no refusal."));
  const allowed = element("div", { class: "facts" });
  const ports = element("div", { id: "ports" });

  const draw = oncePerFrame(() => {
    const rows = [...refusals]
      .reverse()
      .map(([target, { times, last }]) =>
        element(
          "tr",
          {},
          ...[element("code", {}, target), String(times), moment(last)].map((cell) => element("td", {}, cell)),
        ),
      );
    const head = element("tr", {}, ...["Host", "Times", "Last"].map((title) => element("th", {}, title)));
    fill(refused, element("table", {}, head, ...rows));
  });

  return {
    element: element(
      "div",
      { class: "scrolls sections" },
      element("h3", {}, "Refused hosts"),
      refused,
      element("h3", {}, "Allowed hosts"),
      allowed,
      element("h3", {}, "Exposed ports"),
      ports,
    ),
    update(sandbox) {
      const hosts = sandbox.allowed_hosts.map((host) => element("code", { class: "chip" }, host));
      const links = Object.entries(sandbox.ports).map(([port, url]) => element("p", {}, `${port} → `, link(url)));
      fill(allowed, ...hosts, hosts.length === 0 && none("None."));
      fill(ports, ...links, links.length === 0 && none("None."));
    },
    add(entry) {
      if (entry.type !== "gateway" || !entry.target) return;
      const times = (refusals.get(entry.target)?.times ?? 0) + 1;
      refusals.delete(entry.target);
      refusals.set(entry.target, { times, last: entry.time });
      const [oldest] = refusals.keys();
      if (refusals.size > MAX_TARGETS) refusals.delete(oldest);
      draw();
    },
    count: () => refusals.size,
  };
}

/** @param {string} text */
function none(text) {
  return element("p", { class: "muted" }, text);
}

/** The page behind it is the sandbox's, and must get no handle on this one. @param {string} url */
function link(url) {
  return /^https?:\/\//.test(url)
    ? element("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url)
    : url;
}
