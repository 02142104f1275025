/** @import { Sandbox } from "./types.js" */

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY_AND_CLOCK = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "medium",
  hourCycle: "h23",
});

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const amount = bytes / 1024 ** power;
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 1) return `${Math.round(milliseconds)} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(1))} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Number((seconds / 3600).toFixed(1))} h`;
}

/** With its day, unless that is today. @param {string} time */
export function moment(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? CLOCK : DAY_AND_CLOCK).format(date);
}

/** @param {Sandbox} sandbox */
export function nameOf(sandbox) {
  return sandbox.name || sandbox.id;
}

// Colours and cursor moves, titles and links, and the short sequences such as a change of character set.
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;
const UNFINISHED_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*|[\]P^_][^\x07\x1b\n]{0,500}\x1b?|[ -/]*)$/;

/** Without the codes that command a terminal. @param {string} text */
export function plain(text) {
  return text
    .replace(ESCAPE_SEQUENCE, "")
    .replace(/\r\n?/g, "\n")
    .replace(/[\x00-\x08\x0b-\x1f\x7f]/g, "");
}

/** Splits off a sequence that goes on in the next piece of output. @param {string} text */
export function splitUnfinished(text) {
  const start = UNFINISHED_SEQUENCE.exec(text)?.index ?? text.length;
  return [text.slice(0, start), text.slice(start)];
}
