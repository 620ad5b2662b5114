// Each algorithm's top list, beside the true one.

import { fill, find, keyText, make } from "../common/dom.js";
import { count } from "../common/format.js";

/** @typedef {{key: string, count: number, truth: number, certain: boolean, belongs: boolean}} Row */

/** @type {Record<string, string>} */
const NAMES = {
  leaders: "Leaders, the default",
  "space-saving": "Space-Saving",
  "misra-gries": "Misra–Gries",
  "count-min": "Count-Min with a heap",
  "heavy-keeper": "HeavyKeeper",
};

/** @param {Row} row */
function line(row) {
  const error = row.count - row.truth;
  return make(
    "li",
    row.belongs ? "" : "bad",
    make("span", row.certain ? "good" : "", !row.belongs ? "✗" : row.certain && "✓"),
    make("span", "cut", keyText(row.key)),
    make("span", "", count(row.count)),
    make("span", "number soft", error !== 0 && `${error > 0 ? "+" : "−"}${count(Math.abs(error))}`),
  );
}

/**
 * @param {string} name
 * @param {string} remark
 * @param {Row[]} rows
 */
function list(name, remark, rows) {
  return make(
    "div",
    "",
    make("h3", "", name),
    make("p", "soft", remark),
    make("ol", "", ...rows.map(line)),
  );
}

/** @param {{truth: [string, number][], lists: {algorithm: string, rows: Row[]}[]}} race */
export function showRace({ truth, lists }) {
  const exact = truth.map(([key, count]) => ({
    key,
    count,
    truth: count,
    certain: false,
    belongs: true,
  }));
  const others = lists.map(({ algorithm, rows }) => {
    const [right, proved] = [rows.filter((row) => row.belongs), rows.filter((row) => row.certain)];
    return list(
      NAMES[algorithm] ?? algorithm,
      `${right.length} of ${truth.length} right, ${proved.length} proved`,
      rows,
    );
  });
  fill(find("race"), list("The truth", "Every word counted exactly", exact), ...others);
}
