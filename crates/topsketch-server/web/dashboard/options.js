// Lists of options that a refresh leaves alone unless they changed, since that would close an open one.

import { field, fill, find } from "../common/dom.js";

/**
 * @param {string} id
 * @param {string[][]} options Each one's value and text.
 */
export function offer(id, options) {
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
export function select(id, options, value) {
  offer(id, options.some(([known]) => known === value) ? options : [...options, [value]]);
  if (field(id).value !== value) field(id).value = value;
}
