// A key's share over time, as a small line.

import { percent } from "../common/format.js";

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {number[]} shares
 * @param {number} baseline The part of the time that is the baseline. The rest is shaded.
 */
export function sparkline(shares, baseline) {
  const greatest = Math.max(...shares);
  const points = shares.map((share, at) =>
    [(at + 0.5) / shares.length, 1 - share / (greatest || 1)].map((part) => part.toFixed(3)),
  );
  const [first, last] = [shares[0], shares[shares.length - 1]].map(percent);
  const picture = shape("svg", {
    class: "sparkline",
    viewBox: "0 -0.1 1 1.2",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `From ${first} to ${last}, and at most ${percent(greatest)}`,
  });
  picture.append(
    shape("rect", { x: baseline, y: -0.1, width: 1 - baseline, height: 1.2 }),
    shape("polyline", { points: points.join(" ") }),
  );
  return picture;
}
