// One key's counts, slice by slice.

import { figureList, fill, find, keyText, make, piece } from "../common/dom.js";
import { count, duration, moment, percent } from "../common/format.js";

/** @import { Count } from "../common/format.js" */
/** @typedef {{start: string, end: string, lower: Count, upper: Count, total: Count}} Reading */

/** @param {Reading} reading */
function range({ lower, upper }) {
  return lower === upper ? count(lower) : `${count(lower)} to ${count(upper)}`;
}

/**
 * @param {Reading & {key: string, history: Reading[]} | undefined} answer
 * @param {number} every The seconds of a slice.
 */
export function showHistory(answer, every) {
  if (!answer) return void fill(find("reading"));
  const greatest = Math.max(...answer.history.map(({ upper }) => Number(upper)));
  const columns = answer.history.map((slice) => {
    const [lower, upper] = [Number(slice.lower), Number(slice.upper)];
    const column = make(
      "div",
      "",
      piece("hatched", "height", upper - lower, greatest),
      piece("solid", "height", lower, greatest),
    );
    column.onpointerenter = () => (column.title = `${moment(slice.start, every)}: ${range(slice)}`);
    return column;
  });
  const scale = `Up to ${count(greatest)} in a slice of ${duration(every).words}`;
  const slices = make("div", columns.length <= 90 ? "slices few" : "slices", ...columns);
  slices.role = "img";
  slices.ariaLabel = `${scale}. The latest has ${range(answer.history[columns.length - 1])}.`;
  const share = percent(Number(answer.upper) / (Number(answer.total) || 1));
  fill(
    find("reading"),
    make("h3", "", keyText(answer.key)),
    make(
      "dl",
      "figures",
      ...figureList([
        ["Count", range(answer)],
        [answer.lower === answer.upper ? "Share" : "Share, at most", share],
      ]),
    ),
    make("div", "axis", scale),
    slices,
    make("div", "axis", make("span", "", moment(answer.start, every)), make("span", "", "now")),
  );
}
