// Blocking and unblocking keys, for a reader who may write.

import { ServerError, request, token } from "../common/api.js";
import { groupText } from "../common/countries.js";
import { fill, find, make } from "../common/dom.js";
import { identity, keyText } from "../common/keys.js";
import { keyedRows } from "../common/rows.js";
import { attempt } from "./action.js";
import { choose } from "./choice.js";
import { groupParameter, keyParameter } from "./query.js";

/** @import { Key, Scope } from "../common/types.js" */
/** @import { Board } from "./load.js" */

/** @typedef {{board: Board, key: Key, scope: Scope}} Block */

const EVERYWHERE = { group: null };

const dialog = /** @type {HTMLDialogElement} */ (find("confirm"));

/**
 * @param {"PUT" | "DELETE"} method
 * @param {Block} block
 */
async function send(method, { board, key, scope }) {
  const path = `v1/charts/${board.chart.name}/blocked`;
  const parameters = { ...keyParameter(key), ...groupParameter(scope) };
  await request(method, path, parameters, { bearer: token.get() });
}

/**
 * The list may change at any moment, so the reader confirms the key by name.
 * @param {Board} board
 * @param {Key} key
 * @param {Scope} here
 */
function confirm(board, key, here) {
  fill(find("confirm-key"), keyText(key.key, { hex: key.key_hex, most: 200 }));
  fill(find("block-here"), "Block in ", groupText(here, board.site)).hidden = here.group === null;
  /** @param {Scope} scope */
  const block = (scope) =>
    attempt("The key was not blocked", async () => {
      dialog.close();
      await send("PUT", { board, key, scope });
      // Otherwise the card would turn to the new first row, with Block still under the finger.
      choose({ key: key.key, key_hex: key.key_hex ?? "" }, "replaceState");
    });
  find("block-here").onclick = () => block(here);
  find("block-everywhere").onclick = () => block(EVERYWHERE);
  find("block-cancel").onclick = () => dialog.close();
  dialog.showModal();
}

/** @param {Block} block */
function makeRow(block) {
  const { board, key, scope } = block;
  const name = keyText(key.key, { hex: key.key_hex, most: 100 });
  const place = scope.group === null ? ["everywhere"] : ["in ", groupText(scope, board.site)];
  const text = make("span", "", name, " ", make("small", "soft", ...place));
  const button = make("button", "", "Unblock");
  button.ariaLabel = `Unblock ${text.textContent}`;
  button.onclick = () => attempt("The key was not unblocked", () => send("DELETE", block));
  return make("li", "", text, button);
}

const placeRows = keyedRows(find("blocks"), makeRow, ({ board, key, scope }) =>
  JSON.stringify([board.chart.name, identity(key), groupParameter(scope)]),
);

/** @param {Board} board */
export function showBlocking(board) {
  const { server, answer, blocked, found } = board;
  const mayWrite = server.access === "write";
  find("blocked").hidden = !mayWrite;
  placeRows(blocked.map((entry) => ({ board, key: entry, scope: entry })));
  find("no-blocks").hidden = blocked.length > 0;

  find("block").hidden = !mayWrite || !found?.reading;
  if (found && !(answer instanceof ServerError))
    find("block").onclick = () => confirm(board, found.key, answer);
}
