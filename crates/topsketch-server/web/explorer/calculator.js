// The size of a Count-Min for an error and a chance.

import { ServerError, ask } from "../common/api.js";
import { field, figureList, fill, find } from "../common/dom.js";
import { count } from "../common/format.js";

/** @typedef {{width: number, depth: number, bytes: number}} Size */

/**
 * Reads 0.001, 0,001, 1e-3, 0.1% or 1/1000.
 * @param {string} typed
 */
function share(typed) {
  const [top, bottom = 1, ...more] = typed.replace(/%\s*$/, "/100").replace(",", ".").split("/");
  return more.length ? NaN : Number(top) / Number(bottom);
}

/** @returns {Promise<Size | string>} The size, or why there is none. */
export async function loadSize() {
  const [epsilon, delta] = ["epsilon", "delta"].map((id) => {
    const value = share(field(id).value);
    const isValid = value > 0 && value < 1;
    field(id).ariaInvalid = String(!isValid);
    return isValid ? value : undefined;
  });
  if (!epsilon || !delta)
    return `Give ${epsilon ? "δ" : "ε"} as a number between 0 and 1, such as 0.001 or 0.1%.`;
  try {
    return await ask("explorer/size", { epsilon, delta });
  } catch (error) {
    if (error instanceof ServerError && error.status === 400) return error.message;
    throw error;
  }
}

/** @param {Size | string} size */
export function showSize(size) {
  const isProblem = typeof size === "string";
  fill(find("size-problem"), isProblem && size);
  if (isProblem) return void fill(find("size"));
  fill(
    find("size"),
    ...figureList([
      ["Width", count(size.width)],
      ["Depth", count(size.depth)],
      ["Bytes", count(size.bytes)],
    ]),
  );
}
