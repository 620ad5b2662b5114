// How the server is doing, and what to do when it has nothing yet.

import { figureList, fill, find, make } from "../common/dom.js";
import { ago, count, size } from "../common/format.js";

/** @import { Count } from "../common/format.js" */
/** @typedef {{name: string, window_seconds: number, every_seconds: number, accepted: Count, late: Count, now: string}} ChartInfo */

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

/**
 * @param {ChartInfo} chart
 * @param {{used_bytes: number, max_bytes: number}} memory
 * @param {{edge: string, reported: string}[]} edges
 */
export function showStatus(chart, memory, edges) {
  fill(
    find("figures"),
    ...figureList([
      ["Events a second", rate(chart)],
      ["Late events", count(chart.late)],
      ["Memory", `${size(memory.used_bytes)} of ${size(memory.max_bytes)}`],
    ]),
  );
  const lines = edges.map(({ edge, reported }) => {
    const age = ago((Date.parse(chart.now) - Date.parse(reported)) / 1000);
    return make("li", "", make("span", "cut", edge), make("span", "soft", age));
  });
  fill(
    find("edges"),
    ...lines,
    !lines.length && make("li", "soft", "None has reported within the window."),
  );
}

/** @param {boolean} isLive */
export function showLink(isLive) {
  const text = isLive ? "● Live" : "○ Connection lost; trying again";
  if (find("link").textContent !== text)
    fill(find("link"), text).className = isLive ? "good" : "bad";
  find("board").classList.toggle("stale", !isLive);
}

/**
 * @param {string | undefined} chart
 * @param {boolean} needsToken
 */
export function showCommands(chart, needsToken) {
  const [server, name] = [new URL(".", location.href).href.slice(0, -1), chart ?? "plays"];
  const curl = `curl${needsToken ? ' -H "Authorization: Bearer $(cat token)"' : ""}`;
  const commands = [
    chart ? "" : `${curl} -X PUT ${server}/v1/charts/${name}\n`,
    `${curl} ${server}/v1/charts/${name}/events -d '{"key":"Night Drive"}'\n\n`,
    "# Or count the lines of any file or pipe:\n",
    `topsketch simulate | topsketch push --server ${server} --chart ${name}${needsToken ? " --token-file token" : ""}`,
  ].join("");
  if (find("commands").textContent !== commands) fill(find("commands"), commands);
}
