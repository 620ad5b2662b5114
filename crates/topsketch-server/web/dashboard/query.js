// Turns a choice into a request that the chart can answer, and that the reader may make.

import { seconds } from "../common/format.js";

/** @import { Access, Answer, ChartInfo, Key, Scope } from "../common/types.js" */
/** @import { Choice } from "./choice.js" */

export const USUAL_ROWS = 20;

/** @param {Access} access */
export function mostRows(access) {
  return access === "public" ? 100 : Infinity;
}

/**
 * A key as the server takes it: in hexadecimal if it is not UTF-8.
 * @param {Key} named
 * @returns {Record<string, string>}
 */
export function keyParameter({ key, key_hex }) {
  return key_hex ? { key_hex } : { key };
}

/**
 * @param {Scope} named
 * @returns {Record<string, string>}
 */
export function groupParameter({ group, group_hex }) {
  return group_hex ? { group_hex } : { group: group ?? "" };
}

/** @param {ChartInfo} chart */
export function keptSeconds(chart) {
  return chart.keep_seconds ?? chart.window_seconds;
}

/**
 * The server's default window, in seconds.
 * @param {ChartInfo} chart
 * @param {string} view
 */
export function usualWindow({ window_seconds: window, every_seconds: every }, view) {
  return view === "rising" ? Math.max(Math.floor(window / every / 6), 1) * every : window;
}

/**
 * What is kept, in Unix seconds. The server keeps one slice more, which is left as a margin: a slice
 * may end while a request is on its way.
 * @param {ChartInfo} chart
 */
function kept(chart) {
  const every = chart.every_seconds;
  const end = (Math.floor(Date.parse(chart.now) / 1000 / every) + 1) * every;
  const since = chart.kept_since ? Date.parse(chart.kept_since) / 1000 : -Infinity;
  return { start: Math.max(end - keptSeconds(chart), since), end };
}

/**
 * The chosen range's length, and the earliest and latest times at which it can end, in seconds.
 * @param {ChartInfo} chart
 * @param {Choice} choice
 */
export function reach(chart, choice) {
  const { start, end } = kept(chart);
  const window = seconds(choice.window) ?? usualWindow(chart, choice.view);
  const baseline = choice.view === "rising" ? (seconds(choice.baseline) ?? chart.every_seconds) : 0;
  return { window, earliest: Math.min(start + baseline + window, end), latest: end };
}

/** @param {number} time In Unix seconds. */
export function timeText(time) {
  return new Date(1000 * time).toISOString().replace(".000", "");
}

/**
 * @param {ChartInfo} chart
 * @param {Choice} choice
 * @param {Access} access
 */
export function listQuery(chart, choice, access) {
  const { earliest } = reach(chart, choice);
  const isTooEarly = Date.parse(choice.end) / 1000 < earliest;
  const isRising = choice.view === "rising";
  const parameters = {
    ...groupParameter(choice),
    window: choice.window,
    end: isTooEarly ? timeText(earliest) : choice.end,
    k: Math.min(Number(choice.k) || USUAL_ROWS, mostRows(access)),
    ...(isRising && { baseline: choice.baseline, rank: choice.rank, sparkline: true }),
  };
  return { path: `v1/charts/${chart.name}/${isRising ? "rising" : "top"}`, parameters, isTooEarly };
}

/**
 * The group and the times that an answer covers, with its baseline.
 * @param {ChartInfo} chart
 * @param {Answer} answer
 */
export function rangeOf(chart, answer) {
  const end = Date.parse(answer.end) / 1000;
  const start = Date.parse(answer.baseline_start ?? answer.start) / 1000;
  const length = Math.min(end - Math.max(start, kept(chart).start), keptSeconds(chart));
  const window = `${Math.max(length, chart.every_seconds)}s`;
  return { ...groupParameter(answer), window, end: answer.end };
}
