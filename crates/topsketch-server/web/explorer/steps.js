// Two algorithms' counters after each word. The server gives the states, and this tells what changed.

import { field, fill, find, keyText, make } from "../common/dom.js";

/** @typedef {{key: string, count: number, lower: number, upper: number, truth: number}} Counter */
/** @typedef {{word: string, counters: Counter[][]}} Step */
/** @typedef {{counters: number, steps: Step[]}} Steps */

const ALGORITHMS = ["Space-Saving", "Misra–Gries"];

/**
 * @param {string} word
 * @param {Counter[]} before
 * @param {Counter[]} after
 */
function story(word, before, after) {
  const own = after.find(({ key }) => key === word);
  const gone = before.filter(({ key }) => !after.some((kept) => kept.key === key));
  if (!own)
    return [
      " finds no counter free, so every counter goes down by one",
      gone.length ? `, which frees ${gone.length}.` : ".",
    ];
  if (before.some(({ key }) => key === word)) return [" has a counter, which goes up by one."];
  if (!gone.length) return [" takes a free counter."];
  return [
    " takes over the least counter, from ",
    keyText(gone[0].key),
    `, and inherits its ${gone[0].count}.`,
  ];
}

/**
 * @param {Counter[]} counters
 * @param {string | undefined} word
 * @param {number} room How many counters there are, taken or free.
 */
function table(counters, word, room) {
  const head = make(
    "tr",
    "",
    ...["Word", "Counter", "Proved", "Truth"].map((name, at) =>
      make("th", at ? "number" : "", name),
    ),
  );
  const rows = counters.map(({ key, count, lower, upper, truth }) => {
    const numbers = [count, lower === upper ? lower : `${lower} to ${upper}`, truth].map((value) =>
      make("td", "number", String(value)),
    );
    return make("tr", key === word ? "touched" : "", make("td", "key", keyText(key)), ...numbers);
  });
  const free = Array.from({ length: Math.max(room - counters.length, 0) }, () =>
    make("tr", "", Object.assign(make("td", "soft", "free"), { colSpan: 4 })),
  );
  return make("table", "", make("thead", "", head), make("tbody", "", ...rows, ...free));
}

/** @param {Steps} answer */
export function showSteps({ counters, steps }) {
  field("step").max = String(steps.length);
  const read = field("step").valueAsNumber;
  const [before, now] = /** @type {(Step | undefined)[]} */ ([steps[read - 2], steps[read - 1]]);
  fill(find("step-shown"), `${read} of ${steps.length}`);
  const near = steps.slice(Math.max(read - 3, 0), read + 2);
  fill(
    find("tape"),
    ...near.map((step) => make("span", step === now ? "chip current" : "chip", keyText(step.word))),
  );
  const halves = ALGORITHMS.map((name, at) => {
    const told = now
      ? [
          make("b", "", keyText(now.word)),
          ...story(now.word, before?.counters[at] ?? [], now.counters[at]),
        ]
      : ["Nothing has been read."];
    return make(
      "div",
      "",
      make("h3", "", name),
      make("p", "", ...told),
      table(now?.counters[at] ?? [], now?.word, counters),
    );
  });
  fill(find("steppers"), ...halves);
}
