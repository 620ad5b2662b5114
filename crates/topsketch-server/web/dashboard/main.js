// The dashboard asks the server every second, and whenever the choice changes.

import { Refusal, ask, oneAtATime, token } from "../common/api.js";
import { field, find, showProblem } from "../common/dom.js";
import { chosen, showControls, spelt, watchControls } from "./choice.js";
import { download } from "./csv.js";
import { showHistory } from "./history.js";
import { showList } from "./list.js";
import { showCommands, showLink, showStatus } from "./status.js";

/** @import { ChartInfo } from "./status.js" */

/** Whether the server has refused the token, so that the reader must give another. */
let isRefused = false;

/** @param {...string} views */
function show(...views) {
  const opensSignIn = views.includes("sign-in") && find("sign-in").hidden;
  for (const view of ["sign-in", "empty", "board"]) find(view).hidden = !views.includes(view);
  if (opensSignIn) find("token").focus();
}

/** Gives what the reader should know of the choice, if anything. */
async function draw() {
  const site = await ask("site.json");
  find("pages").hidden = find("simulated").hidden = !site.is_demo;
  if (site.needs_token && !token.get()) {
    show("sign-in");
    return isRefused ? "That is not the server's token." : "";
  }
  /** @type {{charts: ChartInfo[], used_bytes: number, max_bytes: number}} */
  const server = await ask("v1/charts");
  const choice = chosen();
  const chart = server.charts.find(({ name }) => name === choice.chart) ?? server.charts.at(0);
  showCommands(chart?.name, site.needs_token);
  if (!chart) {
    show("empty");
    return "";
  }
  show("board", chart.accepted || site.is_demo ? "" : "empty");
  await drawChart(server, chart);
  return choice.chart && choice.chart !== chart.name
    ? `There is no chart “${choice.chart}”, so this is “${chart.name}”.`
    : "";
}

/**
 * @param {{charts: ChartInfo[], used_bytes: number, max_bytes: number}} server
 * @param {ChartInfo} chart
 */
async function drawChart(server, chart) {
  const path = `v1/charts/${chart.name}`;
  const [{ groups }, { edges }] = await Promise.all([ask(`${path}/groups`), ask(`${path}/edges`)]);
  showControls(server.charts, chart, groups);
  showStatus(chart, server, edges);

  const choice = chosen();
  const range = { ...spelt(choice, "group"), window: choice.window };
  const top = await ask(`${path}/top`, { ...range, k: choice.k });
  const selected = choice.key ? choice : top.rows.at(0);
  showList(top, selected);
  find("download").onclick = () => download(chart.name, top);
  showHistory(
    selected && (await ask(`${path}/query`, { ...range, ...spelt(selected, "key") })),
    chart.every_seconds,
  );
}

const refresh = oneAtATime(async () => {
  try {
    showProblem(await draw());
    showLink(true);
  } catch (error) {
    showLink(error instanceof Refusal);
    if (error instanceof Refusal && error.status === 401) {
      token.set("");
      isRefused = true;
      refresh();
    } else if (error instanceof Refusal) {
      showProblem(`The server says: ${error.message}`);
    }
  }
});

find("sign-in").onsubmit = (event) => {
  event.preventDefault();
  // No token has other characters, and no header can.
  isRefused = !/^[ -~]+$/.test(field("token").value.trim());
  token.set(isRefused ? "" : field("token").value.trim());
  field("token").value = "";
  refresh();
};
watchControls();
addEventListener("choice", refresh);
setInterval(() => document.hidden || refresh(), 1000);
refresh();
