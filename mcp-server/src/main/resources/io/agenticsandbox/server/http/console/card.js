/** @import { Entry } from "./types.js" */
import { button, element } from "./dom.js";
import { duration, moment, plain, splitUnfinished } from "./format.js";
import { picture } from "./picture.js";
import { toneOf } from "./tones.js";

const MAX_CHARACTERS = 100_000;
const MAX_PARTS = 200;
const MAX_INPUT_LINES = 15;

/** @param {Entry} entry */
export function runsCode(entry) {
  return /^(exec|start|on_start|code\..*)$/.test(entry.operation ?? "");
}

/** One item of the activity: a call with its output, or something that happened. */
export class Card {
  #outcome = element("span", { class: "outcome" });
  #output = element("div", { class: "output" });
  #characters = 0;
  #pictureBytes = 0;
  /** By stream. @type {Record<string, string>} */
  #unfinished = {};

  /** @param {Entry} entry @param {string} title @param {string} subject @param {string} style */
  constructor(entry, title, subject, style) {
    const isCode = style === "run" && subject !== "";
    this.entry = entry;
    this.element = element(
      "li",
      { class: style },
      element("time", { datetime: entry.time }, moment(entry.time)),
      element(
        "div",
        { class: "card" },
        element(
          "div",
          { class: "line" },
          element("strong", entry.caller ? { title: `Called by ${entry.caller}` } : {}, title),
          element("span", { class: "subject grows" }, !isCode && subject),
          this.#outcome,
        ),
        ...(isCode ? source(subject, entry.full_input) : []),
        this.#output,
      ),
    );
  }

  /** In characters. */
  get weight() {
    return this.#characters + this.#pictureBytes + (this.entry.full_input?.length ?? 0);
  }

  /** @param {string} text @param {string} tone @param {string} [remark] */
  mark(text, tone, remark = "") {
    if (this.#outcome.textContent === remark + text) return;
    this.#outcome.replaceChildren(
      element("span", { class: "muted" }, remark),
      element("span", { class: `badge ${tone}` }, text),
    );
  }

  /** @param {Entry} call */
  finish(call) {
    const outcome = call.outcome === "running" ? "in the background" : (call.outcome ?? "").replaceAll("_", " ");
    const time = call.duration_ms === undefined ? "" : duration(call.duration_ms);
    this.mark(
      call.outcome === "failed" && call.exit_code ? `exit ${call.exit_code}` : outcome,
      toneOf(call.outcome),
      time,
    );
  }

  /** Takes output or a picture, and forgets the oldest text when it has too much. @param {Entry} entry */
  add(entry) {
    if (entry.type === "image") {
      this.#output.append(picture(entry));
      this.#pictureBytes += entry.data?.length ?? 0;
      return;
    }
    const style = entry.stream === "stderr" ? "stderr" : "stdout";
    const [whole, rest] = splitUnfinished((this.#unfinished[style] ?? "") + (entry.text ?? ""));
    const text = plain(whole);
    this.#unfinished[style] = rest;
    const last = this.#output.lastElementChild;
    const part = last?.className === style ? last : this.#output.appendChild(element("pre", { class: style }));
    part.textContent += text;
    this.#characters += text.length;
    if (this.#characters > MAX_CHARACTERS || this.#output.childElementCount > MAX_PARTS) this.#shorten();
  }

  #shorten() {
    this.#output.classList.add("shortened");
    for (const part of this.#output.querySelectorAll("pre")) {
      const text = part.textContent ?? "";
      const excess = this.#output.childElementCount > MAX_PARTS ? text.length : this.#characters - MAX_CHARACTERS;
      this.#characters -= Math.min(excess, text.length);
      if (excess < text.length) {
        part.textContent = text.slice(excess);
        return;
      }
      part.remove();
    }
  }
}

/** A call's code. A long one gets a button that shows all of it. @param {string} shown @param {string} [whole] */
function source(shown, whole) {
  const code = element("pre", { class: "input" }, shown);
  if (!whole && shown.split("\n").length <= MAX_INPUT_LINES) return [code];
  const more = button(
    "Show the whole script",
    () => {
      code.textContent = whole ?? shown;
      code.classList.add("whole");
      code.tabIndex = -1;
      code.focus({ preventScroll: true });
      more.remove();
    },
    "quiet",
  );
  return [code, more];
}
