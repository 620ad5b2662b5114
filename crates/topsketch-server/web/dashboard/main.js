// The dashboard asks the server every second, and whenever the reader chooses or does something.

import { ServerError, ask, oneAtATime, token } from "../common/api.js";
import { find, showProblem } from "../common/dom.js";
import { attempt } from "./action.js";
import { showBlocking } from "./blocking.js";
import { choose, chosen, isChosen } from "./choice.js";
import { showCharts, showControls, watchControls } from "./controls.js";
import { download } from "./csv.js";
import { showEmpty } from "./empty.js";
import { chooseGroup, showGroups, watchGroups } from "./groups.js";
import { keyInUse, showHistory, watchHistory } from "./history.js";
import { showList } from "./list.js";
import { load } from "./load.js";
import { refuseToken, showSession, watchSession } from "./session.js";
import { showLink, showStatus } from "./status.js";
import { showTimeline, watchTimeline } from "./timeline.js";

/** @import { Server, Site } from "../common/types.js" */

/** Where the demo's tracks break out. */
const DEMO_OPENING = { chart: "plays", view: "rising", group: "DE", window: "5m" };

const PARTS = [
  showControls,
  showGroups,
  showTimeline,
  showList,
  showHistory,
  showBlocking,
  showStatus,
];

/** Whether nothing can be read without a token, so that asking every second would be of no use. */
let isLocked = false;

/** @param {Partial<Record<"empty" | "board" | "answers", boolean>>} shown */
function show(shown) {
  for (const id of /** @type {const} */ (["empty", "board", "answers"]))
    find(id).hidden = !shown[id];
}

/** @returns {Promise<Server | undefined>} Nothing if a token is needed and none was given. */
function askForCharts() {
  const isAnonymous = !token.get();
  // A server with no token lets everyone write, and does not say so.
  const server = ask("v1/charts").then((list) => ({ access: "write", ...list }));
  return server.catch((error) => {
    if (!(isAnonymous && error instanceof ServerError && error.status === 401)) throw error;
  });
}

/** Gives what the reader should know of the choice, if anything. */
async function draw() {
  /** @type {[Site, Server | undefined]} */
  const [site, server] = await Promise.all([ask("site.json"), askForCharts()]);
  find("pages").hidden = find("simulated").hidden = !site.is_demo;
  isLocked = !server;
  if (server || !token.get()) showSession(site, server?.access);
  if (!server) return show({});
  if (!server.charts.length) {
    showEmpty(site, server);
    return show({ empty: true });
  }
  if (!chosen().chart) {
    const opening = site.is_demo && !location.search ? DEMO_OPENING : {};
    // The URL names the chart, or else a newer one could take its place.
    return choose({ chart: server.charts[0].name, ...opening }, "replaceState");
  }
  showCharts(server);
  const choice = chosen();
  const chart = server.charts.find(({ name }) => name === choice.chart);
  if (!chart) {
    show({ board: true });
    return `There is no ${server.access === "public" ? "public " : ""}chart “${choice.chart}”.`;
  }
  const board = await load({ site, server, chart, choice }, keyInUse());
  if (!isChosen(choice)) return;
  showEmpty(site, server, chart);
  show({ empty: chart.accepted === 0 && !site.is_demo, board: true, answers: true });
  for (const showPart of PARTS) showPart(board);
  find("answers").ariaBusy = "false";
  document.title = `${chart.name} · topsketch`;
  find("download").onclick = () => {
    chooseGroup();
    const wanted = server.charts.find(({ name }) => name === chosen().chart) ?? chart;
    attempt("Nothing was downloaded", () => download(site, wanted, chosen(), server.access));
  };
}

const refresh = oneAtATime(async () => {
  const sent = token.get();
  try {
    showProblem((await draw()) ?? "");
    showLink(true);
  } catch (error) {
    showLink(error instanceof ServerError);
    if (!(error instanceof ServerError)) return;
    if (error.status !== 401) {
      find("answers").hidden = true;
      showProblem(`The server says: ${error.message}`);
    } else if (sent && sent === token.get()) {
      refuseToken();
      refresh();
    }
  }
});

for (const watch of [watchSession, watchControls, watchGroups, watchTimeline, watchHistory])
  watch();
addEventListener("choice", () => {
  find("answers").ariaBusy = "true";
  refresh();
});
addEventListener("acted", refresh);
setInterval(() => document.hidden || (isLocked && !token.get()) || refresh(), 1000);
refresh();
