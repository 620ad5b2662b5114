// Each algorithm's top list, beside the true one.

import { fill, find, keyText, make } from "../common/dom.js";
import { count, plural } from "../common/format.js";

/** @import { Text } from "./source.js" */
/** @typedef {{key: string, count: number, truth: number, certain: boolean, belongs: boolean}} Row */
/**
 * The lists, with the settings that they are for.
 * @typedef {object} Race
 * @property {[string, number][]} truth
 * @property {{algorithm: string, rows: Row[]}[]} lists
 * @property {Text} text
 * @property {number} words
 * @property {number} memory
 * @property {number} k
 */

/** @type {Record<string, string>} */
const NAMES = {
  leaders: "Leaders, the default",
  "space-saving": "Space-Saving",
  "misra-gries": "Misra–Gries",
  "count-min": "Count-Min with a heap",
  "heavy-keeper": "HeavyKeeper",
};

/** @param {Row} row */
function mark({ belongs, certain }) {
  if (belongs && !certain) return make("span", "mark");
  const sign = belongs ? make("span", "mark good", "✓") : make("span", "mark", "✗");
  return Object.assign(sign, { role: "img", ariaLabel: belongs ? "proved" : "does not belong" });
}

/** @param {Row} row */
function line(row) {
  const error = row.count - row.truth;
  return make(
    "tr",
    row.belongs ? "" : "bad",
    make("td", "key", mark(row), keyText(row.key)),
    make("td", "number", count(row.count)),
    make("td", "number soft", error !== 0 && `${error > 0 ? "+" : "−"}${count(Math.abs(error))}`),
  );
}

/**
 * @param {string} name
 * @param {string} remark
 * @param {Row[]} rows
 * @param {string | false} whyShort
 */
function list(name, remark, rows, whyShort) {
  const head = make(
    "tr",
    "",
    make("th", "", "Word"),
    make("th", "number", "Count"),
    make("th", "number", "Error"),
  );
  return make(
    "div",
    "",
    make("h3", "", name),
    make("p", "soft", remark),
    make("table", "", make("thead", "", head), make("tbody", "", ...rows.map(line))),
    whyShort && make("p", "soft why-short", whyShort),
  );
}

/**
 * @param {Race["lists"][number]} found
 * @param {number} wanted
 */
function algorithmList({ algorithm, rows }, wanted) {
  const [right, proved] = [rows.filter((row) => row.belongs), rows.filter((row) => row.certain)];
  const drops = algorithm === "misra-gries" ? ", as it drops those whose counters reach 0" : "";
  return list(
    NAMES[algorithm] ?? algorithm,
    `${right.length} of ${wanted} right, ${proved.length} proved`,
    rows,
    rows.length < wanted &&
      `In this memory it kept only ${plural(rows.length, "word")}${drops}. More memory fills the list.`,
  );
}

/** @param {Race} race */
export function showRace({ truth, lists, k }) {
  const exact = truth.map(([key, count]) => ({
    key,
    count,
    truth: count,
    certain: false,
    belongs: true,
  }));
  const whyShort = truth.length < k && `Only ${plural(truth.length, "different word")} to list.`;
  fill(
    find("race"),
    list("The truth", "Every word counted exactly", exact, whyShort),
    ...lists.map((found) => algorithmList(found, truth.length)),
  );
}
