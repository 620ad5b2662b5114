// A list that changes under its reader. A key keeps its element, and with it the focus and the selection.

import { holdsSelection } from "./dom.js";

/**
 * Moving an element ends a selection in it, so the others move around the one that is in use.
 * @param {Element} parent
 * @param {Element[]} elements
 */
function arrange(parent, elements) {
  const focused = document.activeElement;
  const place = [...parent.children].findIndex((child) => child.contains(focused));
  const wanted = new Set(elements);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();

  const fixed = elements.find(holdsSelection) ?? elements.find((row) => row.contains(focused));
  let next = parent.firstElementChild;
  for (const element of elements) {
    if (element === next || element === fixed) next = element.nextElementSibling;
    else parent.insertBefore(element, next);
  }

  if (place < 0 || focused === document.activeElement) return;
  // The focus of a row that left passes to the row in its place, so that Tab goes on from there.
  const heir = (elements[place] ?? elements.at(-1))?.querySelector("button");
  const target = focused?.isConnected ? focused : (heir ?? parent.closest("[tabindex]"));
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/**
 * Makes a function that shows rows in `parent`, and gives their elements.
 * @template Row
 * @param {Element} parent
 * @param {(row: Row) => HTMLElement} make Called once for as long as a row is listed.
 * @param {(row: Row) => string} name Tells rows apart.
 * @returns {(rows: Row[]) => HTMLElement[]}
 */
export function keyedRows(parent, make, name) {
  /** @type {Map<string, HTMLElement>} */
  let known = new Map();
  return (rows) => {
    known = new Map(rows.map((row) => [name(row), known.get(name(row)) ?? make(row)]));
    const elements = [...known.values()];
    arrange(parent, elements);
    return elements;
  };
}
