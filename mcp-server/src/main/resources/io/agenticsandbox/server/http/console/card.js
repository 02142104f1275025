/** @import { Entry } from "./types.js" */
import { element } from "./dom.js";
import { duration, moment, plain } from "./format.js";
import { picture } from "./picture.js";
import { toneOf } from "./tones.js";

const MAX_CHARACTERS = 100_000;
const MAX_PARTS = 200;

/** @param {Entry} entry */
export function runsCode(entry) {
  return entry.operation === "exec" || Boolean(entry.operation?.startsWith("code."));
}

/** One item of the activity: a call with its output, or something that happened. */
export class Card {
  #outcome = element("span", { class: "outcome" });
  #output = element("div", { class: "output" });
  #characters = 0;
  #pictureBytes = 0;

  /** @param {Entry} entry @param {string} title @param {string} subject @param {string} style */
  constructor(entry, title, subject, style) {
    const isCode = runsCode(entry);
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
        isCode && element("pre", { class: "input" }, subject),
        this.#output,
      ),
    );
  }

  /** In characters. */
  get weight() {
    return this.#characters + this.#pictureBytes;
  }

  /** @param {string} text @param {string} tone @param {string} [remark] */
  mark(text, tone, remark = "") {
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
    const text = plain(entry.text ?? "");
    const style = entry.stream === "stderr" ? "stderr" : "stdout";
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
