// The list as the command line's CSV.

import { make } from "../common/dom.js";

/** @import { Chart } from "./list.js" */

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
 * @param {string} name
 * @param {Chart} chart
 */
export function download(name, chart) {
  const label = [chart.start, chart.end, quoted(chart.group ?? "")];
  const rows = chart.rows.map(
    (row) => `${[row.count, row.lower, row.upper, row.certain, ...label, quoted(row.key)]}\n`,
  );
  const link = make("a");
  link.href = URL.createObjectURL(
    new Blob(["count,lower,upper,certain,start,end,group,key\n", ...rows], { type: "text/csv" }),
  );
  link.download = `${name}.csv`;
  link.click();
  URL.revokeObjectURL(link.href);
}
