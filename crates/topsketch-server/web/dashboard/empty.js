// What the page says while there is nothing to list, and how to send a first event.

import { find, refill } from "../common/dom.js";
import { duration, plural } from "../common/format.js";

/** @import { ChartInfo, Server, Site } from "../common/types.js" */

/**
 * @param {string | undefined} chart
 * @param {boolean} needsToken
 */
function commands(chart, needsToken) {
  const [server, name] = [new URL(".", location.href).href.slice(0, -1), chart ?? "plays"];
  const curl = `curl${needsToken ? ' -H "Authorization: Bearer $(cat token)"' : ""}`;
  return [
    chart ? "" : `${curl} -X PUT ${server}/v1/charts/${name}\n`,
    `${curl} ${server}/v1/charts/${name}/events -d '{"key":"Night Drive"}'\n\n`,
    "# Or count the lines of any file or pipe:\n",
    `topsketch simulate | topsketch push --server ${server} --chart ${name}${needsToken ? " --token-file token" : ""}`,
  ].join("");
}

/** @param {ChartInfo} chart */
function lateness({ late, window_seconds: window }) {
  const cause = `${plural(late, "event")} had a time before the window of ${duration(window).words}.`;
  return `${cause} Check the sender's clock and the events' times, or lengthen the window.`;
}

/**
 * @param {Site} site
 * @param {Server} server
 * @param {ChartInfo} [chart]
 */
export function showEmpty(site, server, chart) {
  const mayWrite = server.access === "write";
  const advice = `${mayWrite ? "Send a first one, and it" : "The first"} shows here within a second or two.`;
  refill(find("empty-title"), chart?.late ? "Every event came too late" : "No events yet");
  refill(find("empty-cause"), chart?.late ? lateness(chart) : advice);
  refill(find("commands"), commands(chart?.name, site.needs_token)).hidden = !mayWrite;
}
