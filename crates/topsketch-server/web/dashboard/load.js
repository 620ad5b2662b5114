// Fetches all that the board shows before any of it is drawn, so that its parts always belong
// together.

import { ServerError, ask, askWithLongTimeout } from "../common/api.js";
import { identity } from "../common/keys.js";
import { fitsUrl } from "./choice.js";
import { keyParameter, listQuery, mostRows, rangeOf } from "./query.js";
import { similar } from "./suggestions.js";

/** @import { Answer, ChartInfo, Group, Key, KeyAnswer, Scope, Server, Site } from "../common/types.js" */
/** @import { Choice } from "./choice.js" */

/** @typedef {{site: Site, server: Server, chart: ChartInfo, choice: Choice}} Setting */
/** @typedef {Awaited<ReturnType<typeof load>>} Board */

/** Keys that resemble a typed one are sought among so many of the most frequent, this often. */
const CANDIDATES = 1000;
const CANDIDATES_MS = 10_000;

/** @type {{name: string, until: number, rows: Key[]}} */
let candidates = { name: "", until: 0, rows: [] };

/**
 * An error from the server affects only one part of the page, unless it is about the token.
 * @param {unknown} error
 */
function keepServerError(error) {
  if (error instanceof ServerError && error.status !== 401) return error;
  throw error;
}

/**
 * @param {Setting} setting
 * @param {Answer} answer
 */
async function frequentKeys({ server, chart }, answer) {
  const k = Math.min(CANDIDATES, mostRows(server.access));
  const parameters = { ...rangeOf(chart, answer), k };
  const name = JSON.stringify([chart.name, parameters]);
  if (name !== candidates.name || Date.now() > candidates.until) {
    const top = await askWithLongTimeout(`v1/charts/${chart.name}/top`, parameters).catch(
      keepServerError,
    );
    candidates = { name, until: Date.now() + CANDIDATES_MS, rows: top.rows ?? [] };
  }
  return candidates.rows;
}

/**
 * @param {Setting} setting
 * @param {Answer} answer
 * @param {Key} key
 */
async function lookUp(setting, answer, key) {
  if (!fitsUrl(key)) return { key, reading: undefined, others: [] };
  const parameters = { ...rangeOf(setting.chart, answer), ...keyParameter(key) };
  /** @type {KeyAnswer | ServerError} */
  const reading = await ask(`v1/charts/${setting.chart.name}/query`, parameters).catch(
    keepServerError,
  );
  const isUnseen = !(reading instanceof ServerError) && !reading.lower;
  const rows = isUnseen ? await frequentKeys(setting, answer) : [];
  const others = rows.filter((row) => identity(row) !== identity(key));
  return { key, reading, others: similar(key.key, others, (row) => [row.key]) };
}

/**
 * @param {Setting} setting
 * @param {Key} [held] The key to look up if none is chosen, instead of the first row's.
 */
export async function load(setting, held) {
  const { server, chart, choice } = setting;
  const query = listQuery(chart, choice, server.access);
  /** @param {string} name */
  const list = async (name) => (await ask(`v1/charts/${chart.name}/${name}`))[name];
  /** @type {[Answer | ServerError, Group[], {edge: string, reported: string}[], (Key & Scope)[]]} */
  const [answer, groups, edges, blocked] = await Promise.all([
    askWithLongTimeout(query.path, query.parameters).catch(keepServerError),
    list("groups"),
    server.access === "public" ? [] : list("edges"),
    server.access === "write" ? list("blocked") : [],
  ]);
  let found;
  if (!(answer instanceof ServerError)) {
    const key = choice.key || choice.key_hex ? choice : (held ?? answer.rows.at(0));
    found = key && (await lookUp(setting, answer, key));
  }
  return { ...setting, query, answer, groups, edges, blocked, found };
}
