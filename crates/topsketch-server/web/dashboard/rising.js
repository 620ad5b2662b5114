// The Rising view: the keys whose share grew. Each figure is the least rise that is proved.

import { atLeast, count, period, plural } from "../common/format.js";
import { sparkline } from "./sparkline.js";

/** @import { RisingAnswer, RisingRow } from "../common/types.js" */
/** @import { Column, View } from "./list.js" */

/** The server widens its bounds by a rounding error, which must not turn 40 into 39. */
const SLACK = 1e-9;

/**
 * A bound stays true when it is rounded outwards. Small ones keep a decimal.
 * @param {number} bound
 * @param {"lower" | "upper"} side
 */
function rounded(bound, side) {
  const scale = bound < 10 ? 10 : 1;
  const whole =
    side === "lower" ? Math.floor(bound * scale + SLACK) : Math.ceil(bound * scale - SLACK);
  return count(Math.max(whole, 0) / scale);
}

/**
 * @param {RisingAnswer} answer
 * @returns {Column<RisingRow>[]}
 */
function columns(answer) {
  const isRelative = answer.rank === "relative";
  const [from, start, end] = [answer.baseline_start, answer.start, answer.end].map(Date.parse);
  /** @param {RisingRow} row */
  const expected = (row) =>
    (Number(row.baseline_upper) * Number(answer.total)) / Number(answer.baseline_total);
  /** @param {RisingRow} row */
  const gain = (row) => (isRelative ? Number(row.lower) - expected(row) : row.rise_lower);
  /** @type {Column<RisingRow>} */
  const score = {
    name: "Score",
    classes: "number detail named",
    cell: (row) => rounded(row.rise_lower, "lower"),
  };
  return [
    {
      name: "Proved gain",
      classes: "number main good",
      cell: (row) => `+${rounded(gain(row), "lower")}`,
    },
    ...(isRelative ? [score] : []),
    { name: "Came", classes: "number detail named", cell: atLeast },
    {
      name: "Expected",
      classes: "number detail named",
      cell: (row) =>
        `${row.baseline_lower === row.baseline_upper ? "" : "≤ "}${rounded(expected(row), "upper")}`,
    },
    {
      name: "Share over time",
      classes: "picture",
      cell: (row) => row.sparkline && sparkline(row.sparkline, (start - from) / (end - from)),
    },
  ];
}

/** @type {View<RisingAnswer>} */
export const rising = {
  title: "Rising in ",

  range(answer, chart) {
    const baseline = period({ start: answer.baseline_start, end: answer.start }, chart);
    return `From ${period(answer, chart)}, against ${baseline}.`;
  },

  unlisted(answer) {
    const measure = answer.rank === "relative" ? "score" : "gain";
    return `no unlisted key has a ${measure} above ${rounded(Number(answer.unlisted_max), "upper")}`;
  },

  summary(answer, _chart, k) {
    if (answer.note) return [`Nothing can rise here: ${answer.note}.`];
    const { length } = answer.rows;
    const doubts = answer.rows.filter((row) => !row.certain).length;
    return [
      `${count(answer.total)} in all, and ${count(answer.baseline_total)} in the baseline.`,
      length === 0 && "No key is proved to have risen.",
      length > 0 && `${length < k ? "Only these are" : "Each row is"} proved to have risen.`,
      doubts > 0 && `An unlisted key may beat ${doubts} of ${plural(length, "row")}.`,
    ];
  },

  columns,
};
