// The widget for other sites. It never sends a token, so it can show only what anyone may read.

import { ServerError, oneAtATime, request } from "../common/api.js";
import { groupText } from "../common/countries.js";
import { find, make, refill } from "../common/dom.js";
import { atLeast, period } from "../common/format.js";
import { identity, keyText } from "../common/keys.js";
import { keyedRows } from "../common/rows.js";

/** @import { ChartInfo, Row, Site, TopAnswer } from "../common/types.js" */

const REFRESH_MS = 3000;
const PARAMETERS = ["chart", "group", "k"];
const MOST_ROWS = 100;
const NOT_PUBLIC = "This chart is not public.";

const query = new URLSearchParams(location.search);
const [name, group, k] = PARAMETERS.map((parameter) => query.get(parameter) ?? "");
const unknown = [...query.keys()].find((parameter) => !PARAMETERS.includes(parameter));

/** @type {Site | undefined} */
let site;

/** @param {Row} row */
function makeRow(row) {
  const key = keyText(row.key, { hex: row.key_hex, most: 100 });
  return make("li", "", make("span", "key", key), make("span", "count"));
}

const showRows = keyedRows(find("rows"), makeRow, identity);

/** @param {string} message */
function showInstead(message) {
  showRows([]);
  refill(find("range"));
  refill(find("message"), message);
}

async function draw() {
  if (!name) return showInstead("Name a chart, as in embed?chart=plays.");
  if (unknown !== undefined) return showInstead("The widget takes only chart, group and k.");
  if (Number(k) > MOST_ROWS) return showInstead(`The widget shows at most ${MOST_ROWS} rows.`);
  const path = `v1/charts/${encodeURIComponent(name)}`;
  /** @type {ChartInfo} */
  const chart = await request("GET", path);
  // A server with no token answers for every chart.
  if (!chart.public) return showInstead(NOT_PUBLIC);
  site ??= /** @type {Site} */ (await request("GET", "site.json"));
  /** @type {TopAnswer} */
  const top = await request("GET", `${path}/top`, { group, k });

  refill(find("title"), `Top ${name}`, group && " in ", group && groupText(top, site));
  refill(find("range"), `From ${period(top, chart)}`);
  showRows(top.rows).forEach((element, at) => {
    refill(element.children[1], !top.rows[at].certain && "? ", atLeast(top.rows[at]));
  });
  const doubt = top.rows.some((row) => !row.certain) && "? An unlisted key may beat this one.";
  refill(find("message"), top.rows.length ? doubt : "Nothing has been counted yet.");
}

const refresh = oneAtATime(() =>
  draw().catch((error) => {
    if (!(error instanceof ServerError)) showInstead("The chart cannot be reached; trying again.");
    else showInstead([401, 404].includes(error.status) ? NOT_PUBLIC : error.message);
  }),
);

setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
