// The Count-Min's cells, and the chosen word's share of its own.

import { field, figureList, fill, find, keyText, make, piece } from "../common/dom.js";
import { count, plural, size } from "../common/format.js";
import { prepare } from "./canvas.js";

/** @typedef {{column: number, value: number, noise: number, sharers: number, named: [string, number][]}} Cell */
/** @typedef {{key: string, count: number, estimate: number, similar: string[], cells: Cell[]}} Word */
/**
 * @typedef {object} Grid
 * @property {number[][]} rows
 * @property {[number, number, string, number][]} points A true count, an estimate, a word that has both, and how many do.
 * @property {Word} word
 * @property {string[]} suggestions
 * @property {number} bytes
 * @property {number} distinct
 * @property {number} error_bound
 * @property {number} over
 * @property {number} delta
 */

const ROW_HEIGHT = 34;
const MARK_HEIGHT = 10;

/** @param {string} word */
export function follow(word) {
  field("word").value = word;
  field("word").dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * A cell is as dark as its count is high. The word's cells have a frame and an arrow.
 * @param {Grid} grid
 */
export function drawGrid({ rows, word }) {
  find("grid").style.height = `${rows.length * ROW_HEIGHT}px`;
  const { pen, width, colour } = prepare("grid");
  const greatest = Math.max(...rows.map((row) => Math.max(...row)), 1);
  const [step, tall] = [width / rows[0].length, ROW_HEIGHT - MARK_HEIGHT - 3];
  rows.forEach((row, at) => {
    const top = at * ROW_HEIGHT + MARK_HEIGHT;
    pen.fillStyle = colour("soft");
    row.forEach((value, column) => {
      pen.globalAlpha = 0.06 + 0.94 * Math.sqrt(value / greatest);
      pen.fillRect(column * step, top, step > 3 ? step - 1 : step, tall);
    });
    const middle = (word.cells[at].column + 0.5) * step;
    const wide = Math.max(step, 6);
    pen.globalAlpha = 1;
    pen.fillStyle = colour("accent");
    pen.fillRect(middle - wide / 2, top - 1, wide, tall + 2);
    pen.fill(new Path2D(`M${middle - 6} ${top - MARK_HEIGHT + 1}h12l-6 7z`));
  });
}

/**
 * @param {Word} word
 * @param {Cell} cell
 * @param {number} row
 */
function cellLine(word, cell, row) {
  const greatest = Math.max(...word.cells.map(({ value }) => value));
  const isLeast = cell.value === word.estimate;
  const named = cell.named.flatMap(([key, times], at) => [
    at ? ", " : "Shared with ",
    keyText(key),
    ` (${count(times)})`,
  ]);
  const more = cell.sharers - cell.named.length;
  return make(
    "li",
    isLeast ? "least" : "",
    make("span", "soft", `Row ${row + 1}, cell ${count(cell.column + 1)}`),
    make(
      "span",
      "bar",
      piece("solid", "width", word.count, greatest),
      piece("hatched", "width", cell.noise, greatest),
    ),
    make(
      "span",
      "",
      `${count(word.count)} + ${count(cell.noise)} = `,
      make("b", "", count(cell.value), isLeast && " ◀ least"),
    ),
    make(
      "span",
      "sharers",
      ...named,
      more > 0 && ` and ${plural(more, "other")}`,
      !cell.sharers && "Shared with no other word",
    ),
  );
}

/**
 * @param {string} id
 * @param {string} label
 * @param {string[]} words
 */
function offer(id, label, words) {
  const chips = find(id);
  // Making them anew would take the keyboard's focus from the one that was pressed.
  if (chips.dataset.words === JSON.stringify(words)) return;
  chips.dataset.words = JSON.stringify(words);
  const hadFocus = chips.contains(document.activeElement);
  const buttons = words.map((key) =>
    Object.assign(make("button", "", keyText(key)), { onclick: () => follow(key) }),
  );
  fill(chips, words.length > 0 && label, ...buttons);
  if (hadFocus) find("followed").focus({ preventScroll: true });
}

/** @param {Grid} grid */
export function showGrid(grid) {
  const { word } = grid;
  field("word").placeholder = word.key;
  offer("suggestions", "From frequent to rare:", [...new Set(grid.suggestions)]);
  offer("similar", "Did you mean:", word.similar);
  fill(
    find("followed"),
    make("b", "", keyText(word.key)),
    word.count === 0 &&
      " is not among the words read, so its estimate is all noise. Only a whole word or title matches, though capitals do not matter.",
  );
  fill(
    find("verdict"),
    ...figureList([
      ["True count", count(word.count)],
      ["Estimate", count(word.estimate)],
      ["Too high by", count(word.estimate - word.count)],
      ["Bound, e·N/w", count(grid.error_bound)],
      ["Memory", size(grid.bytes)],
    ]),
  );
  fill(find("cells"), ...word.cells.map((cell, row) => cellLine(word, cell, row)));
}
