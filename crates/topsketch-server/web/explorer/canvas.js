// A canvas at the screen's own resolution, and the page's colours for it.

import { find } from "../common/dom.js";

/** @param {string} id */
export function prepare(id) {
  const canvas = /** @type {HTMLCanvasElement} */ (find(id));
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  const style = getComputedStyle(canvas);
  /** @param {string} name */
  const colour = (name) => style.getPropertyValue(`--${name}`);
  return { pen, width, height, colour };
}
