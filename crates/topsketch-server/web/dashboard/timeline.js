// The way back in time: a slider over the slices at which the range can end.

import { field, find, refill } from "../common/dom.js";
import { moment } from "../common/format.js";
import { choose } from "./choice.js";
import { reach, timeText } from "./query.js";

/** @import { Board } from "./load.js" */

const slider = field("end");

/** In seconds. The slider counts slices back from `latest`, which is its 0. */
let shown = { window: 1, earliest: 0, latest: 0, every: 1 };
let isDragged = false;

const time = () => shown.latest + slider.valueAsNumber * shown.every;

function showPosition() {
  const isNow = slider.valueAsNumber === 0;
  slider.ariaValueText = isNow ? "now" : moment(1000 * time(), shown.every);
  refill(find("until"), slider.ariaValueText);
  find("earlier").ariaDisabled = String(time() <= shown.earliest);
  find("later").ariaDisabled = find("now").ariaDisabled = String(isNow);
}

/** @param {number} slices The slider keeps it within its ends. */
function moveTo(slices) {
  slider.valueAsNumber = slices;
  showPosition();
  choose({ end: slider.valueAsNumber === 0 ? "" : timeText(time()) });
}

/** @param {Board} board */
export function showTimeline({ chart, choice, query, answer }) {
  if (isDragged) return;
  shown = { ...reach(chart, choice), every: chart.every_seconds };
  const end = choice.end && ("end" in answer ? answer.end : query.parameters.end);
  const hasPast = shown.earliest < shown.latest;
  slider.min = String(Math.ceil((shown.earliest - shown.latest) / shown.every));
  slider.valueAsNumber = (Date.parse(end) / 1000 - shown.latest) / shown.every || 0;
  slider.disabled = !hasPast;
  showPosition();
  if (!hasPast) refill(find("until"), "now. A shorter window can go back in time.");
}

export function watchTimeline() {
  slider.oninput = showPosition;
  slider.onchange = () => moveTo(slider.valueAsNumber);
  // A refresh must not pull the slider from under a finger.
  for (const name of ["mousedown", "touchstart"])
    slider.addEventListener(name, () => (isDragged = true), { passive: true });
  for (const name of ["mouseup", "touchend", "touchcancel"])
    addEventListener(name, () => (isDragged = false));
  find("earlier").onclick = () => moveTo(slider.valueAsNumber - shown.window / shown.every);
  find("later").onclick = () => moveTo(slider.valueAsNumber + shown.window / shown.every);
  find("now").onclick = () => moveTo(0);
}
