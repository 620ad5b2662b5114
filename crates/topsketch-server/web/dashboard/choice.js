// What the reader chose. The URL holds it, and the controls show it.

import { field, fill, find } from "../common/dom.js";
import { duration, plural } from "../common/format.js";

/** @import { ChartInfo } from "./status.js" */

const NAMES = /** @type {const} */ ([
  "chart",
  "group",
  "group_hex",
  "window",
  "k",
  "key",
  "key_hex",
]);

/** @typedef {Record<(typeof NAMES)[number], string>} Choice */
/** @typedef {{group: string, group_hex?: string, total: number}} Group */

const USUAL_K = "20";
const WINDOWS = [10, 30, 60, 300, 900, 1800, 3600, 21600, 86400, 604800, 2592000];

/** @type {Group[]} */
let groups = [];

export function chosen() {
  const query = new URLSearchParams(location.search);
  const choice = /** @type {Choice} */ (
    Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""]))
  );
  return { ...choice, k: choice.k || USUAL_K };
}

/** @param {Partial<Choice>} changes */
export function choose(changes) {
  const given = Object.entries({ ...chosen(), ...changes }).filter(
    ([name, value]) => value && !(name === "k" && value === USUAL_K),
  );
  const search = `?${new URLSearchParams(given)}`;
  if (search !== location.search) history.pushState(null, "", search);
  dispatchEvent(new Event("choice"));
}

/**
 * A group or a key as the server takes it: in hexadecimal if it is not UTF-8.
 * @param {Choice} choice
 * @param {"group" | "key"} name
 */
export function spelt(choice, name) {
  return choice[`${name}_hex`]
    ? { [`${name}_hex`]: choice[`${name}_hex`] }
    : { [name]: choice[name] };
}

/**
 * Options are replaced only if they changed, since that would close an open list.
 * @param {string} id
 * @param {string[][]} options Each one's value and text.
 */
function offer(id, options) {
  const list = find(id);
  if (list.dataset.options !== JSON.stringify(options)) {
    list.dataset.options = JSON.stringify(options);
    fill(list, ...options.map(([value, text]) => new Option(text ?? value, value)));
  }
}

/**
 * @param {string} id
 * @param {string[][]} options
 * @param {string} value It is offered too, since a URL may hold any.
 */
function select(id, options, value) {
  offer(id, options.some(([known]) => known === value) ? options : [...options, [value]]);
  if (field(id).value !== value) field(id).value = value;
}

/**
 * @param {ChartInfo[]} charts
 * @param {ChartInfo} chart
 * @param {Group[]} itsGroups
 */
export function showControls(charts, chart, itsGroups) {
  const choice = chosen();
  const parts = [chart.every_seconds, ...WINDOWS.filter((seconds) => seconds > chart.every_seconds)]
    .filter((seconds) => seconds < chart.window_seconds && seconds % chart.every_seconds === 0)
    .map(duration);
  groups = itsGroups;
  select(
    "chart",
    charts.map(({ name }) => [name]),
    chart.name,
  );
  select(
    "window",
    [
      ...parts.map(({ short, words }) => [short, words]),
      ["", duration(chart.window_seconds).words],
    ],
    choice.window,
  );
  select(
    "k",
    ["10", USUAL_K, "50", "100", "500"].map((k) => [k]),
    choice.k,
  );
  offer(
    "groups",
    groups.map(({ group }) => [group, ""]),
  );
  field("group").placeholder = groups.length
    ? `All ${plural(groups.length, "group")}`
    : "No groups";
}

function showTexts() {
  field("group").value = chosen().group;
  field("key").value = chosen().key;
}

function chooseGroup() {
  const typed = field("group").value;
  const match =
    groups.find(({ group }) => group === typed) ??
    groups.find(({ group }) => group.toLowerCase() === typed.trim().toLowerCase());
  choose({ group: match?.group ?? typed, group_hex: match?.group_hex ?? "" });
}

export function watchControls() {
  for (const name of ["window", "k"])
    find(name).onchange = () => choose({ [name]: field(name).value });
  find("chart").onchange = () =>
    choose({
      chart: field("chart").value,
      group: "",
      group_hex: "",
      window: "",
      key: "",
      key_hex: "",
    });
  find("group").onchange = chooseGroup;
  find("group").oninput = (event) => {
    const isPicked = !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
    if (isPicked || !field("group").value) chooseGroup();
  };
  find("choice").onsubmit = (event) => {
    event.preventDefault();
    chooseGroup();
  };
  find("look-up").onsubmit = (event) => {
    event.preventDefault();
    choose({ key: field("key").value, key_hex: "" });
  };
  addEventListener("popstate", () => dispatchEvent(new Event("choice")));
  addEventListener("choice", showTexts);
  showTexts();
}
