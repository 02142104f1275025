/** @type {Record<string, string | undefined>} */
const TONES = {
  ok: "ok",
  running: "ok",
  creating: "warning",
  timed_out: "warning",
  suspended: "idle",
  stopped: "idle",
  cancelled: "idle",
};

/** The class that colours a state or an outcome. All other words are failures. @param {string | undefined} word */
export function toneOf(word) {
  return TONES[word ?? "ok"] ?? "bad";
}
