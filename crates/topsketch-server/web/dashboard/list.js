// The top list. A key keeps its row from one refresh to the next, and with it the keyboard's focus.

import { fill, find, keyText, make } from "../common/dom.js";
import { count, duration, percent, plural } from "../common/format.js";
import { choose } from "./choice.js";

/** @import { Count } from "../common/format.js" */
/** @typedef {{key: string, key_hex?: string, count: Count, lower: Count, upper: Count, certain: boolean, previous_rank: number | null}} Row */
/** @typedef {{group: string | null, start: string, end: string, total: Count, unlisted_max: Count, refused?: Count, rows: Row[]}} Chart */

/** @type {Map<string, ReturnType<typeof makeLine>>} */
let lines = new Map();

/** @param {{key: string, key_hex?: string}} row */
const identity = (row) => (row.key_hex ? `hex ${row.key_hex}` : `text ${row.key}`);

/** @param {Row} row */
function makeLine(row) {
  const parts = {
    rank: make("td", "number soft"),
    move: make("td", "move"),
    button: make("button", "cut", keyText(row.key)),
    doubt: make("span", "tag", "? not certain"),
    count: make("td", "number count"),
    lower: make("td", "number lower"),
    share: make("td", "number share"),
    proved: make("span", "solid"),
    possible: make("span", "hatched"),
    floor: make("span", "floor"),
  };
  const bar = make("div", "bar", parts.proved, parts.possible, parts.floor);
  const key = make("td", "key", make("div", "", parts.button, parts.doubt));
  const element = make(
    "tr",
    "",
    parts.rank,
    parts.move,
    key,
    parts.count,
    parts.lower,
    parts.share,
    make("td", "range", bar),
  );
  bar.role = "img";
  parts.doubt.title = "A key that is not listed may have a greater count";
  element.onclick = () => {
    choose({ key: row.key, key_hex: row.key_hex ?? "" });
    find("history").scrollIntoView({ block: "nearest" });
  };
  return { ...parts, bar, element };
}

/**
 * @param {number} rank
 * @param {number | null} before
 */
function movement(rank, before) {
  if (before === null) return make("span", "good", "new");
  if (before === rank) return make("span", "soft", "–");
  return before > rank
    ? make("span", "good", `▲ ${before - rank}`)
    : make("span", "bad", `▼ ${rank - before}`);
}

/** @param {Chart} chart */
function showHeading(chart) {
  const length = duration((Date.parse(chart.end) - Date.parse(chart.start)) / 1000).words.replace(
    /^1 /,
    "",
  );
  const doubts = chart.rows.filter((row) => !row.certain).length;
  const proof = doubts
    ? `${doubts} of ${plural(chart.rows.length, "row")} may not belong: the counts are too close for the bounds.`
    : "Every row is certain: no unlisted key can beat it.";
  fill(
    find("title"),
    "Most frequent in ",
    chart.group === null ? "all groups" : keyText(chart.group),
    `, last ${length}`,
  );
  const lack = chart.refused
    ? ` Up to ${count(chart.refused)} more were refused for lack of room.`
    : "";
  fill(
    find("summary"),
    chart.total
      ? `${count(chart.total)} in all. ${proof}`
      : "Nothing was counted here in this window.",
    lack,
  );
  fill(find("unlisted"), `no unlisted key is above ${count(chart.unlisted_max)}`);
}

/**
 * @param {Chart} chart
 * @param {{key: string, key_hex?: string} | undefined} selected
 */
export function showList(chart, selected) {
  showHeading(chart);
  const greatest = Math.max(Number(chart.rows[0]?.upper ?? 0), Number(chart.unlisted_max), 1);
  /** @param {number} part */
  const length = (part) => `${(100 * part) / greatest}%`;
  const focused = document.activeElement;
  lines = new Map(
    chart.rows.map((row) => [identity(row), lines.get(identity(row)) ?? makeLine(row)]),
  );
  const elements = [...lines.values()].map((line, at) => {
    const row = chart.rows[at];
    fill(line.rank, String(at + 1));
    fill(line.move, movement(at + 1, row.previous_rank));
    fill(line.count, count(row.count));
    fill(line.lower, row.lower === row.upper ? "exact" : `≥ ${count(row.lower)}`);
    fill(line.share, percent(Number(row.count) / Number(chart.total)));
    line.doubt.hidden = row.certain;
    line.button.ariaPressed = String(
      selected !== undefined && identity(row) === identity(selected),
    );
    line.bar.ariaLabel = line.bar.title = `From ${count(row.lower)} to ${count(row.upper)}`;
    line.proved.style.width = length(Number(row.lower));
    line.possible.style.width = length(Number(row.upper) - Number(row.lower));
    line.floor.style.left = length(Number(chart.unlisted_max));
    return line.element;
  });
  const body = find("rows");
  if (
    body.children.length !== elements.length ||
    elements.some((element, at) => body.children[at] !== element)
  ) {
    fill(body, ...elements);
    if (focused instanceof HTMLElement && body.contains(focused))
      focused.focus({ preventScroll: true });
  }
}
