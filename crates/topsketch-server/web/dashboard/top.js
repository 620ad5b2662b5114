// The Top view: the most frequent keys.

import { make, piece } from "../common/dom.js";
import { count, percent, period, plural, size } from "../common/format.js";

/** @import { TopAnswer, TopRow } from "../common/types.js" */
/** @import { View } from "./list.js" */

/**
 * @param {TopRow} row
 * @param {number} rank
 */
function movement({ previous_rank: before }, rank) {
  if (before === null) return make("span", "good", "new");
  if (before === rank) return make("span", "soft", "–");
  return before > rank
    ? make("span", "good", `▲ ${before - rank}`)
    : make("span", "bad", `▼ ${rank - before}`);
}

/**
 * @param {TopRow} row
 * @param {TopAnswer} answer
 */
function bar(row, answer) {
  const [lower, upper, unlisted] = [row.lower, row.upper, answer.unlisted_max].map(Number);
  const greatest = Math.max(Number(answer.rows[0].upper), unlisted, 1);
  const element = make(
    "div",
    "bar",
    piece("solid", "width", lower, greatest),
    piece("hatched", "width", upper - lower, greatest),
    piece("floor", "width", unlisted, greatest),
  );
  element.role = "img";
  element.ariaLabel = `From ${count(row.lower)} to ${count(row.upper)}`;
  return element;
}

/** @type {View<TopAnswer>} */
export const top = {
  title: "Most frequent in ",
  range: (answer, chart) => `From ${period(answer, chart)}.`,
  unlisted: (answer) => `no unlisted key is above ${count(answer.unlisted_max)}`,

  summary(answer, chart, k) {
    if (!answer.total) return ["Nothing was counted here in this range."];
    const doubts = answer.rows.filter((row) => !row.certain).length;
    const isShort = answer.rows.length < k && answer.unlisted_max > 0;
    const budget = `The chart's memory, ${size(chart.memory_bytes)} for each group and slice,`;
    return [
      `${count(answer.total)} in all.`,
      doubts > 0 && `${doubts} of ${plural(answer.rows.length, "row")} may not belong.`,
      !doubts && answer.rows.length > 0 && "Every row is certain: no unlisted key can beat it.",
      isShort && `${budget} holds only ${answer.rows.length} of the ${k} rows asked for.`,
      !isShort && doubts > 0 && `${budget} is too small to tell such close counts apart.`,
    ];
  },

  columns: (answer) => [
    { name: "Move", classes: "move", cell: movement },
    { name: "Count", classes: "number main", cell: (row) => count(row.count) },
    {
      name: "At least",
      classes: "number detail",
      cell: (row) => (row.lower === row.upper ? "exact" : `≥ ${count(row.lower)}`),
    },
    {
      name: "Share",
      classes: "number detail",
      cell: (row) => percent(Number(row.count) / Number(answer.total)),
    },
    { name: "Proved range", classes: "picture", cell: (row) => bar(row, answer) },
  ],
};
