// Every word's true count against its estimate, on logarithmic scales.

import { field, fill, find, keyText } from "../common/dom.js";
import { count, percent, plural } from "../common/format.js";
import { prepare } from "./canvas.js";
import { follow } from "./grid.js";

/** @import { Grid } from "./grid.js" */

const MARGIN = { left: 54, right: 14, top: 10, bottom: 40 };
const TICK = new Intl.NumberFormat("en", { notation: "compact" });

/**
 * @param {Grid["points"][number]} point
 */
function caption([truth, estimate, word, words]) {
  fill(
    find("pointed"),
    keyText(word),
    words > 1 && ` and ${plural(words - 1, "other")}`,
    `: ${count(truth)}, estimated as ${count(estimate)}`,
  );
}

/**
 * A mouse points at a dot, a tap or a click follows it, and a slider does so for the keyboard.
 * @param {Grid} grid
 * @param {(point: Grid["points"][number], event: MouseEvent) => number} distance
 */
function offerDots({ points, word }, distance) {
  const [canvas, slider] = [find("scatter"), field("dot")];
  /** @param {MouseEvent} event */
  const nearest = (event) =>
    points.reduce((best, point) => (distance(point, event) < distance(best, event) ? point : best));
  const captionChosen = () => caption([word.count, word.estimate, word.key, 1]);
  canvas.onclick = (event) => follow(nearest(event)[2]);
  canvas.onpointermove = (event) => event.pointerType === "mouse" && caption(nearest(event));
  canvas.onpointerleave = captionChosen;
  captionChosen();

  slider.max = String(points.length - 1);
  slider.ariaValueText = find("pointed").textContent;
  slider.oninput = () => follow(points[slider.valueAsNumber][2]);
  // While the slider is in use it is ahead of the answers, which must not pull it back.
  if (document.activeElement !== slider)
    slider.valueAsNumber = points.findIndex(
      ([truth, estimate]) => truth === word.count && estimate === word.estimate,
    );
}

/** @param {Grid} grid */
export function drawScatter(grid) {
  const { pen, width, height, colour } = prepare("scatter");
  const highest =
    1.4 *
    grid.points.reduce(
      (most, [, estimate]) => Math.max(most, estimate),
      Math.max(grid.error_bound, 10),
    );
  /** @param {number} value */
  const along = (value) => Math.log(value / 0.8) / Math.log(highest / 0.8);
  /** @param {number} value */
  const x = (value) => MARGIN.left + along(value) * (width - MARGIN.left - MARGIN.right);
  /** @param {number} value */
  const y = (value) =>
    height - MARGIN.bottom - along(value) * (height - MARGIN.top - MARGIN.bottom);

  pen.strokeStyle = colour("rule");
  pen.fillStyle = colour("soft");
  for (let tick = 1; tick < highest; tick *= 10) {
    pen.stroke(
      new Path2D(`M${x(tick)} ${y(0.8)}V${y(highest)}M${x(0.8)} ${y(tick)}H${x(highest)}`),
    );
    pen.textAlign = "right";
    pen.fillText(TICK.format(tick), x(0.8) - 6, y(tick) + 4);
    pen.textAlign = "center";
    pen.fillText(TICK.format(tick), x(tick), y(0.8) + 16);
  }
  pen.fillText("true count", x(Math.sqrt(highest)), height - 4);
  pen.rotate(-Math.PI / 2);
  pen.fillText("estimate", -y(Math.sqrt(highest)), 11);
  pen.rotate(Math.PI / 2);

  pen.fillStyle = colour("accent");
  pen.globalAlpha = 0.45;
  for (const [truth, estimate] of grid.points) {
    pen.beginPath();
    pen.arc(x(truth), y(estimate), 2.2, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.globalAlpha = 1;

  /**
   * @param {number} above What the line adds to the true count.
   * @param {string} ink
   * @param {number[]} dashes
   * @param {string} label
   * @param {number} row Its place in the legend.
   */
  const line = (above, ink, dashes, label, row) => {
    const truths = Array.from(
      { length: 101 },
      (_, at) => 0.8 * ((highest - above) / 0.8) ** (at / 100),
    );
    const [left, level] = [width - 165, y(0.8) - 14 - 18 * row];
    pen.strokeStyle = pen.fillStyle = colour(ink);
    pen.setLineDash(dashes);
    pen.stroke(
      new Path2D(
        `M${truths.map((truth) => `${x(truth)} ${y(truth + above)}`).join("L")}M${left} ${level}h28`,
      ),
    );
    pen.fillText(label, left + 36, level + 4);
  };
  pen.textAlign = "left";
  pen.lineWidth = 1.5;
  line(grid.error_bound, "warm", [6, 4], "true count + e·N/w", 1);
  line(0, "ink", [], "no error", 0);
  if (grid.word.count > 0) {
    pen.lineWidth = 2;
    pen.beginPath();
    pen.arc(x(grid.word.count), y(grid.word.estimate), 7, 0, 2 * Math.PI);
    pen.stroke();
  }

  offerDots(grid, ([truth, estimate], { offsetX, offsetY }) =>
    Math.hypot(x(truth) - offsetX, y(estimate) - offsetY),
  );
  fill(
    find("spread"),
    `Frequent words lie on the diagonal, and rare ones in a band of noise above it. Of ${plural(grid.distinct, "word")}, `,
    `${count(grid.over)} passed the dashed line, where ${percent(grid.delta)} may. The ring is the chosen word.`,
  );
}
