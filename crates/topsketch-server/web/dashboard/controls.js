// The controls for the view, the chart, the lengths of time and the number of rows.

import { field, find } from "../common/dom.js";
import { duration, seconds } from "../common/format.js";
import { choose, chosen, linkTo } from "./choice.js";
import { select } from "./options.js";
import { USUAL_ROWS, keptSeconds, mostRows, reach, usualWindow } from "./query.js";

/** @import { ChartInfo, Server } from "../common/types.js" */
/** @import { Board } from "./load.js" */

const LENGTHS = [10, 30, 60, 300, 900, 1800, 3600, 10800, 21600, 86400, 604800, 2592000];
const ROWS = [10, USUAL_ROWS, 50, 100, 500];

/** What a change of view or of chart takes back to the default. */
const TIMES = { window: "", baseline: "" };
const NAMES = { group: "", group_hex: "", key: "", key_hex: "" };

/**
 * Lengths in whole slices, as options.
 * @param {ChartInfo} chart
 * @param {number} most
 * @param {number} [usual] The one that the empty value stands for.
 */
function lengths(chart, most, usual) {
  const own = [chart.every_seconds, chart.window_seconds, keptSeconds(chart)];
  const fitting = [...own, ...LENGTHS].filter((it) => it <= most && it % chart.every_seconds === 0);
  return [...new Set(usual ? [...fitting, usual] : fitting)]
    .sort((a, b) => a - b)
    .map((length) => [length === usual ? "" : duration(length).short, duration(length).words]);
}

/** @param {Server} server */
export function showCharts(server) {
  const names = server.charts.map(({ name }) => [name]);
  select("chart", names, chosen().chart);
}

/** @param {Board} board */
export function showControls({ server, chart, choice, query }) {
  const isRising = choice.view === "rising";
  const usual = usualWindow(chart, choice.view);
  const windows = lengths(chart, isRising ? chart.window_seconds / 2 : keptSeconds(chart), usual);
  select("window", windows, seconds(choice.window) === usual ? "" : choice.window);
  const baselines = lengths(chart, keptSeconds(chart) - reach(chart, choice).window);
  select("baseline", [["", "The rest"], ...baselines], choice.baseline);
  field("rank").value = choice.rank || "gain";
  const rows = ROWS.filter((k) => k <= mostRows(server.access)).map((k) => [String(k)]);
  select("k", rows, String(query.parameters.k));
  find("board").classList.toggle("rising", isRising);
}

function watchViews() {
  for (const link of find("views").querySelectorAll("a")) {
    const view = link.dataset.view ?? "";
    const isCurrent = () => (chosen().view === "rising") === (view === "rising");
    const changes = () => (isCurrent() ? {} : { ...TIMES, rank: "", view });
    const show = () => {
      link.href = linkTo(changes());
      link.ariaCurrent = isCurrent() ? "page" : null;
    };
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      choose(changes());
    };
    addEventListener("choice", show);
    show();
  }
}

export function watchControls() {
  for (const name of ["baseline", "rank", "k"])
    find(name).onchange = () => choose({ [name]: field(name).value });
  find("window").onchange = () => choose({ ...TIMES, window: field("window").value });
  find("chart").onchange = () =>
    choose({ ...TIMES, ...NAMES, end: "", chart: field("chart").value });
  watchViews();
}
