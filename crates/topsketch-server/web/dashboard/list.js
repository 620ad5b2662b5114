// The list of keys, with its heading. A view says what they hold.

import { ServerError } from "../common/api.js";
import { groupText } from "../common/countries.js";
import { find, holdsSelection, make, refill } from "../common/dom.js";
import { count, plural } from "../common/format.js";
import { identity, keyText } from "../common/keys.js";
import { keyedRows } from "../common/rows.js";
import { choose } from "./choice.js";
import { rising } from "./rising.js";
import { top } from "./top.js";

/** @import { Child } from "../common/dom.js" */
/** @import { Answer, ChartInfo, Key, Row } from "../common/types.js" */
/** @import { Board } from "./load.js" */

/**
 * @template Shown
 * @typedef {{name: string, classes: string, cell: (row: Shown, rank: number) => Child}} Column
 */

/**
 * @template {Answer} Shown
 * @typedef {object} View
 * @property {string} title The group follows it.
 * @property {(answer: Shown, chart: ChartInfo) => string} range
 * @property {(answer: Shown, chart: ChartInfo, k: number) => (string | false)[]} summary
 * @property {(answer: Shown) => string} unlisted
 * @property {(answer: Shown) => Column<Shown["rows"][number]>[]} columns Those after the key.
 */

/** With longer numbers than this, the columns do not fit side by side. */
const LONG_TOTAL = 1e11;

const EMPTY_SIDE = "Nothing can rise here: the window or the baseline has no events.";

/**
 * @param {string} name
 * @returns {View<any>}
 */
function viewNamed(name) {
  return name === "rising" ? rising : top;
}

/** @param {Row} row */
function makeRow(row) {
  const button = make("button", "", keyText(row.key, { hex: row.key_hex, most: 100 }));
  const key = make("td", "key", make("div", "", button, make("span", "tag", "? not certain")));
  const element = make("tr", "", make("td", "number rank"), key);
  element.onclick = (event) => {
    // Dragging over a key to copy it ends in a click too.
    if (event.detail > 0 && holdsSelection(element)) return;
    choose({ key: row.key, key_hex: row.key_hex ?? "" });
    find("history").scrollIntoView({ block: "nearest" });
  };
  return element;
}

const placeRows = keyedRows(find("rows"), makeRow, identity);

/**
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {Key} [selected]
 */
function showRows(rows, columns, selected) {
  const heads = columns.map(({ name, classes }) => make("th", classes, name));
  refill(find("heads"), make("th", "number", "#"), make("th", "", "Key"), ...heads);
  placeRows(rows).forEach((element, at) => {
    const [row, [rank, key, ...cells]] = [rows[at], element.children];
    refill(rank, String(at + 1));
    const [button, doubt] = key.children[0].children;
    button.ariaPressed = String(selected !== undefined && identity(row) === identity(selected));
    doubt.toggleAttribute("hidden", row.certain);
    columns.forEach(({ name, classes, cell }, place) => {
      const holder = cells[place] ?? element.appendChild(make("td"));
      holder.className = classes;
      holder.setAttribute("data-name", name);
      refill(holder, cell(row, at + 1));
    });
    cells.slice(columns.length).forEach((cell) => cell.remove());
  });
  find("listing").hidden = rows.length === 0;
}

/**
 * Why a list may not be what the reader expects.
 * @param {Board} board
 * @param {Answer} answer
 */
function warnings({ server, chart, query }, answer) {
  return [
    query.isTooEarly && "The range asked for is no longer kept, so this is the earliest that is.",
    answer.refused && `Up to ${count(answer.refused)} more were refused for lack of room.`,
    !answer.total &&
      chart.late &&
      server.access !== "public" &&
      `Since the chart was made, ${plural(chart.late, "event")} came too late to be counted.`,
  ];
}

/** @param {Board} board */
export function showList(board) {
  const { site, chart, choice, query, answer, found } = board;
  const view = viewNamed(choice.view);
  const scope = answer instanceof ServerError ? { ...choice, group: choice.group || null } : answer;
  refill(find("title"), view.title, groupText(scope, site));
  if (answer instanceof ServerError) {
    refill(find("range"));
    refill(
      find("summary"),
      answer.status === 409 ? EMPTY_SIDE : `The server says: ${answer.message}`,
    );
    return showRows([], []);
  }
  const sentences = [
    ...view.summary(answer, chart, query.parameters.k),
    ...warnings(board, answer),
  ];
  refill(find("range"), view.range(answer, chart));
  refill(find("summary"), sentences.filter(Boolean).join(" "));
  refill(find("unlisted"), view.unlisted(answer));
  find("listing").classList.toggle("long", answer.total >= LONG_TOTAL);
  showRows(answer.rows, view.columns(answer), found?.key);
}
