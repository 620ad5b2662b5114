// A key's counts as a column for each slice. A pointer, a finger or the arrow keys read one out.

import { find, make, piece, refill } from "../common/dom.js";
import { between, count, duration, moment, period } from "../common/format.js";

/** @import { ChartInfo, Reading } from "../common/types.js" */

const plot = find("slices");

/** @type {{slices: Reading[], chart: ChartInfo} | undefined} */
let shown;

/** The start of the slice that is read out, which stays as time moves it. Without one it is the latest. */
let picked = "";

/** @param {Reading[]} slices */
function place(slices) {
  const at = slices.findIndex(({ start }) => start === picked);
  return at < 0 ? slices.length - 1 : at;
}

function readOut() {
  if (!shown) return;
  const { slices, chart } = shown;
  const at = place(slices);
  plot.ariaValueMax = String(slices.length - 1);
  plot.ariaValueNow = String(at);
  plot.ariaValueText = `${period(slices[at], chart)}: ${between(slices[at])}`;
  plot.style.setProperty("--from", `${(100 * at) / slices.length}%`);
  plot.style.setProperty("--width", `${100 / slices.length}%`);
  refill(find("slice"), plot.ariaValueText);
}

/** @param {(at: number, length: number) => number} move */
function pick(move) {
  if (!shown) return;
  const { slices } = shown;
  const at = move(place(slices), slices.length);
  picked = slices[Math.max(0, Math.min(at, slices.length - 1))].start;
  readOut();
}

/**
 * @param {Reading[]} slices
 * @param {ChartInfo} chart
 */
export function showSlices(slices, chart) {
  shown = { slices, chart };
  const every = chart.every_seconds;
  const greatest = slices.reduce((a, b) => (b.upper > a.upper ? b : a)).upper;
  const columns = slices.map(({ lower, upper }) =>
    make(
      "div",
      "",
      piece("hatched", "height", Number(upper) - Number(lower), Number(greatest)),
      piece("solid", "height", Number(lower), Number(greatest)),
    ),
  );
  refill(plot, ...columns).classList.toggle("few", columns.length <= 90);
  refill(find("scale"), `Up to ${count(greatest)} in a slice of ${duration(every).words}`);
  const { end } = slices[slices.length - 1];
  refill(find("first"), moment(slices[0].start, every));
  refill(find("last"), Date.parse(end) > Date.parse(chart.now) ? "now" : moment(end, every));
  readOut();
}

/** @type {Record<string, (at: number, length: number) => number>} */
const MOVES = {
  ArrowLeft: (at) => at - 1,
  ArrowDown: (at) => at - 1,
  ArrowRight: (at) => at + 1,
  ArrowUp: (at) => at + 1,
  PageDown: (at) => at - 10,
  PageUp: (at) => at + 10,
  Home: () => 0,
  End: (_, length) => length - 1,
};

export function watchSlices() {
  plot.onpointerdown = plot.onpointermove = (event) => {
    const { left, width } = plot.getBoundingClientRect();
    pick((_, length) => Math.floor((length * (event.clientX - left)) / width));
  };
  plot.onkeydown = (event) => {
    if (!MOVES[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    pick(MOVES[event.key]);
  };
}
