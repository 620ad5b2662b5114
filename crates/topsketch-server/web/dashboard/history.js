// The card for one key: its count in the range, and its history.

import { ServerError } from "../common/api.js";
import { field, figureList, find, holdsSelection, make, refill } from "../common/dom.js";
import { between, percent, period } from "../common/format.js";
import { keyText } from "../common/keys.js";
import { choose, chosen } from "./choice.js";
import { showSlices, watchSlices } from "./slices.js";
import { suggest } from "./suggestions.js";

/** @import { Key, KeyAnswer } from "../common/types.js" */
/** @import { Board } from "./load.js" */

/** @type {Key | undefined} */
let shown;

/** With no key chosen the card follows the first row, but not while the reader is using the card. */
export function keyInUse() {
  const card = find("reading");
  return card.matches(":hover, :focus-within") || holdsSelection(card) ? shown : undefined;
}

/** @param {KeyAnswer | ServerError | undefined} reading */
function remark(reading) {
  if (!reading) return "This key is too long for a URL, so its history cannot be asked for.";
  if (reading instanceof ServerError)
    return reading.status === 404
      ? "This key is not available."
      : `The server says: ${reading.message}`;
  if (reading.blocked) return "This key is blocked: it is counted, but left out of the lists.";
  if (reading.lower) return "";
  const verdict = reading.upper ? "is not proved to have come" : "did not come";
  return `This exact key ${verdict} in this range. Case and blanks matter.`;
}

/** @param {Board} board */
export function showHistory({ chart, found }) {
  shown = found?.key;
  find("reading").hidden = !found;
  if (!found) return;
  const { key, reading, others } = found;
  refill(find("name"), keyText(key.key, { hex: key.key_hex, most: 5000 }));
  const offers = suggest(
    others.map(({ key, key_hex = "" }) => [
      keyText(key, { hex: key_hex, most: 100 }),
      { key, key_hex },
    ]),
  );
  refill(find("remark"), remark(reading) && make("p", "", remark(reading)), offers);

  const isRead = reading !== undefined && !(reading instanceof ServerError);
  find("counts").hidden = !isRead;
  if (!isRead) return;
  const share = percent(Number(reading.upper) / (Number(reading.total) || 1));
  refill(
    find("totals"),
    ...figureList([
      [`Count, ${period(reading, chart)}`, between(reading)],
      [reading.lower === reading.upper ? "Share" : "Share, at most", share],
    ]),
  );
  showSlices(reading.history, chart);
}

export function watchHistory() {
  find("look-up").onsubmit = (event) => {
    event.preventDefault();
    choose({ key: field("key").value, key_hex: "" });
  };
  const show = () => (field("key").value = chosen().key);
  addEventListener("choice", () => {
    shown = undefined;
    show();
  });
  show();
  watchSlices();
}
