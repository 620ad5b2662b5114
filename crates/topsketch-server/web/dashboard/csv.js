// The list as the command line's CSV.

import { askWithLongTimeout } from "../common/api.js";
import { make } from "../common/dom.js";
import { listQuery } from "./query.js";

/** @import { Access, Answer, ChartInfo, Site } from "../common/types.js" */
/** @import { Choice } from "./choice.js" */

/**
 * A field that a spreadsheet would run as a formula gets a `'` before it.
 * @param {string} text
 */
function quoted(text) {
  const acts = /^[' ]*[=+\-@\t\r\n]/.test(text) && !/^[+-]?\d+(\.\d+)?$/.test(text);
  const safe = acts ? `'${text}` : text;
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/**
 * @param {Answer} answer
 * @param {string[]} columns Fields of a row, or else of the answer.
 */
function lines(answer, columns) {
  const rows = answer.rows.map((row) => {
    /** @type {Record<string, unknown>} */
    const fields = { ...answer, ...row };
    return [...columns.map((name) => fields[name]), quoted(answer.group ?? ""), quoted(row.key)];
  });
  return [[...columns, "group", "key"], ...rows].map((fields) => `${fields.join(",")}\n`);
}

/**
 * Such as `plays-top-DE-20260301T100000Z.csv`, with the start of the range.
 * @param {ChartInfo} chart
 * @param {Answer} answer
 */
function fileName(chart, answer) {
  const view = answer.baseline_start ? "rising" : "top";
  const group = [...(answer.group_hex ?? answer.group ?? "all")].slice(0, 40).join("");
  const name = [chart.name, view, group, answer.start.replace(/[-:]/g, "")].join("-");
  return `${name.replace(/[^\p{L}\p{M}\p{N}.-]+/gu, "_")}.csv`;
}

/**
 * Fetches the list again, since the one on the page may be a moment behind the choice.
 * @param {Site} site
 * @param {ChartInfo} chart
 * @param {Choice} choice
 * @param {Access} access
 */
export async function download(site, chart, choice, access) {
  const { path, parameters } = listQuery(chart, choice, access);
  const answer = await askWithLongTimeout(path, parameters);
  const { top, rising } = site.csv_headings;
  const columns = choice.view === "rising" ? rising : [...top, "start", "end"];
  const file = new Blob(lines(answer, columns), { type: "text/csv" });
  const link = make("a");
  link.href = URL.createObjectURL(file);
  link.download = fileName(chart, answer);
  link.click();
  URL.revokeObjectURL(link.href);
}
