// What the controls say. The tab remembers it, so that Back and Reload find the page as it was left.
// The controls have `autocomplete="off"`, as a browser would restore them late and with no event.

import { field, find } from "../common/dom.js";
import { count, size } from "../common/format.js";

/** @import { Text } from "./source.js" */
/** @typedef {{text: Text, values: Record<string, string>, conservative: boolean}} Saved */

const STORE = "explorer";
const SAVED = "words word width depth epsilon delta memory k algorithm counters step".split(" ");

export function settings() {
  /** @param {string} id */
  const number = (id) => Number(field(id).value);
  return {
    words: number("words"),
    word: field("word").value,
    width: 2 ** number("width"),
    depth: number("depth"),
    conservative: field("conservative").checked,
    memory: 2 ** number("memory"),
    k: number("k"),
    counters: number("counters"),
  };
}

export function labelSliders() {
  const now = settings();
  for (const id of /** @type {const} */ (["words", "width", "depth", "memory", "counters"])) {
    const value = id === "memory" ? size(now[id]) : count(now[id]);
    field(id).ariaValueText = find(`${id}-shown`).textContent = value;
  }
}

/** @param {Text} text */
export function remember(text) {
  const values = Object.fromEntries(SAVED.map((id) => [id, field(id).value]));
  /** @type {Saved} */
  const saved = { text, values, conservative: field("conservative").checked };
  sessionStorage.setItem(STORE, JSON.stringify(saved));
}

/** Sets the controls as they were remembered, and gives the text that they were for. */
export function restore() {
  /** @type {Saved | null} */
  const saved = JSON.parse(sessionStorage.getItem(STORE) ?? "null");
  if (!saved) return undefined;
  field("words").max = String(saved.text.words);
  for (const id of SAVED) field(id).value = saved.values[id] ?? field(id).value;
  field("conservative").checked = saved.conservative;
  return saved.text;
}
