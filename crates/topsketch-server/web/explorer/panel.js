// Cards whose numbers come from the server. They agree with the controls, or say that they do not.

import { ServerError, oneAtATime } from "../common/api.js";
import { fill, find, make } from "../common/dom.js";

/** @type {Set<() => void>} */
const failed = new Set();

/** @param {unknown} error */
export function cause(error) {
  return error instanceof ServerError
    ? `${error.message[0].toUpperCase()}${error.message.slice(1)}.`
    : "The server cannot be reached. Is the demo still running?";
}

/**
 * @param {HTMLElement} card
 * @param {unknown} error
 */
function failure(card, error) {
  const retry = make("button", "", "Try again");
  retry.onclick = () => {
    // The button is about to go, and the keyboard must keep its place.
    card.tabIndex = -1;
    card.focus({ preventScroll: true });
    for (const refresh of [...failed]) refresh();
  };
  const words = make("span", "", make("b", "", "Out of date. "), cause(error));
  return Object.assign(make("p", "problem", words, retry), { role: "alert" });
}

/**
 * Gives the function to call when a control has changed.
 * @template Answer
 * @param {string[]} ids The cards that show the answer.
 * @param {() => Promise<Answer>} load
 * @param {(answer: Answer) => void} show
 */
export function panel(ids, load, show) {
  const cards = ids.map((id) => ({ card: find(id), notice: make("div", "notice") }));
  for (const { card, notice } of cards) card.prepend(notice);
  let changes = 0;

  /**
   * @param {"working" | "current" | "failed"} state
   * @param {unknown} [error]
   */
  function mark(state, error) {
    if (state === "failed") failed.add(refresh);
    else failed.delete(refresh);
    for (const { card, notice } of cards) {
      if (card.dataset.state === state) continue;
      card.dataset.state = state;
      card.ariaBusy = String(state === "working");
      fill(
        notice,
        state === "working" && make("span", "tag", "Updating…"),
        state === "failed" && failure(card, error),
      );
    }
  }

  const run = oneAtATime(async () => {
    const asked = changes;
    try {
      show(await load());
      if (asked === changes) mark("current");
    } catch (error) {
      if (asked === changes) mark("failed", error);
    }
  });

  function refresh() {
    changes++;
    mark("working");
    run();
  }
  return refresh;
}
