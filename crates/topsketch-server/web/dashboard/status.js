// How the server is doing.

import { figureList, find, make, refill } from "../common/dom.js";
import { ago, count, size } from "../common/format.js";

/** @import { ChartInfo } from "../common/types.js" */
/** @import { Board } from "./load.js" */

/** Edges report in bursts, so the rate is that of several refreshes. */
const SAMPLES = 6;

/** @type {ChartInfo[]} */
let samples = [];

/** @param {ChartInfo} chart */
function rate(chart) {
  samples = [
    ...samples.filter(({ name, accepted }) => name === chart.name && accepted <= chart.accepted),
    chart,
  ].slice(-SAMPLES);
  const seconds = (Date.parse(chart.now) - Date.parse(samples[0].now)) / 1000;
  return seconds < 0.9
    ? "…"
    : count(Math.round((Number(chart.accepted) - Number(samples[0].accepted)) / seconds));
}

/** @param {Board} board */
export function showStatus({ server, chart, edges }) {
  find("server").hidden = server.access === "public";
  if (server.access === "public") return;
  refill(
    find("figures"),
    ...figureList([
      ["Events a second", rate(chart)],
      ["Late events", count(chart.late)],
      ["Memory", `${size(server.used_bytes)} of ${size(server.max_bytes)}`],
    ]),
  );
  const lines = edges.map(({ edge, reported }) => {
    const age = ago((Date.parse(chart.now) - Date.parse(reported)) / 1000);
    return make("li", "", make("span", "cut", edge), make("span", "soft", age));
  });
  refill(
    find("edges"),
    ...lines,
    !lines.length && make("li", "soft", "None has reported within the window."),
  );
}

/** @param {boolean} isLive */
export function showLink(isLive) {
  const text = isLive ? "● Live" : "○ Connection lost; trying again";
  refill(find("link"), text).className = isLive ? "good" : "bad";
  find("board").classList.toggle("stale", !isLive);
}
