// The server matches names byte for byte. These help a reader who typed one nearly right.

import { make } from "../common/dom.js";
import { choose } from "./choice.js";

/** @import { Choice } from "./choice.js" */

const MOST = 5;

/**
 * Without case, accents, blanks and invisible characters.
 * @param {string} text
 */
export function loosely(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\s\p{Mn}\p{Default_Ignorable_Code_Point}]/gu, "");
}

/**
 * Those with a name that is loosely what was typed, and then those with one that contains it.
 * @template Item
 * @param {string} typed
 * @param {Item[]} items
 * @param {(item: Item) => string[]} names
 */
export function similar(typed, items, names) {
  const sought = loosely(typed);
  const named = items.map((item) => ({ item, loose: names(item).map(loosely) }));
  const equal = named.filter(({ loose }) => loose.includes(sought));
  const holding = named.filter(({ loose }) => sought && loose.some((it) => it.includes(sought)));
  return [...new Set([...equal, ...holding])].slice(0, MOST).map(({ item }) => item);
}

/** @param {[Node, Partial<Choice>][]} offers Each one's text, and what it chooses. */
export function suggest(offers) {
  const buttons = offers.map(([text, changes]) => {
    const button = make("button", "", text);
    button.value = JSON.stringify(changes);
    button.onclick = () => {
      // The button is about to go, and would take the focus with it.
      button.closest("section")?.focus({ preventScroll: true });
      choose(changes);
    };
    return button;
  });
  return buttons.length > 0 && make("p", "suggestions", "Did you mean", ...buttons);
}
