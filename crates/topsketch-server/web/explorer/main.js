// The explorer's controls. Each change is a question to the server, where the library answers it.

import { Refusal, ask, oneAtATime } from "../common/api.js";
import { field, figureList, fill, find, showProblem } from "../common/dom.js";
import { count, plural, size } from "../common/format.js";
import { drawGrid, showGrid } from "./grid.js";
import { showRace } from "./race.js";
import { drawScatter } from "./scatter.js";
import { showSteps } from "./steps.js";

/** @import { Grid } from "./grid.js" */
/** @import { Step } from "./steps.js" */

const PLAYS = "explorer/texts/plays";
const MAX_TEXT_BYTES = 16 << 20;

let text = PLAYS;
/** @type {Grid | undefined} */
let grid;
/** @type {Step[]} */
let steps = [];

/** @param {() => Promise<void>} work */
async function attempt(work) {
  try {
    await work();
    showProblem("");
  } catch (error) {
    showProblem(
      error instanceof Refusal
        ? `That cannot be done: ${error.message}.`
        : "The server cannot be reached. Is the demo still running?",
    );
  }
}

/** @param {() => Promise<void>} work */
const refresher = (work) => oneAtATime(() => attempt(work));

/**
 * A slider's value, which is also shown in its label.
 * @param {string} id
 * @param {(position: number) => number} [scale]
 * @param {(value: number) => string} [format]
 */
function slider(id, scale = (position) => position, format = count) {
  const value = scale(field(id).valueAsNumber);
  field(id).ariaValueText = find(`${id}-shown`).textContent = format(value);
  return value;
}

function draw() {
  if (!grid) return;
  drawGrid(grid);
  drawScatter(grid);
}

const refreshGrid = refresher(async () => {
  const shape = {
    width: slider("width", (power) => 2 ** power),
    depth: slider("depth"),
    conservative: field("conservative").checked,
  };
  grid = /** @type {Grid} */ (
    await ask(`${text}/grid`, { ...shape, words: slider("words"), word: field("word").value })
  );
  showGrid(grid);
  draw();
});

const refreshRace = refresher(async () => {
  const memory = slider("memory", (power) => 2 ** power, size);
  showRace(await ask(`${text}/race`, { words: slider("words"), memory, k: field("k").value }));
});

const refreshSteps = refresher(async () => {
  steps = await ask(`${text}/steps`, { counters: slider("counters") });
  showSteps(steps);
});

const refreshSize = refresher(async () => {
  const [epsilon, delta] = ["epsilon", "delta"].map((id) =>
    Number(field(id).value.replace(",", ".")),
  );
  fill(find("size"));
  if (![epsilon, delta].every((value) => value > 0 && value < 1))
    return void fill(find("size-problem"), "Give two numbers between 0 and 1.");
  try {
    const sketch = await ask("explorer/size", { epsilon, delta });
    fill(
      find("size"),
      ...figureList([
        ["Width", count(sketch.width)],
        ["Depth", count(sketch.depth)],
        ["Bytes", count(sketch.bytes)],
      ]),
    );
    fill(find("size-problem"));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    fill(find("size-problem"), error.message);
  }
});

/** @param {Blob} [own] Without it, the simulated plays. */
function use(own) {
  attempt(async () => {
    if (own && own.size > MAX_TEXT_BYTES)
      throw new Refusal(413, "the explorer takes up to 16 MiB of text");
    const found = await (own ? ask("explorer/texts", {}, own) : ask(PLAYS));
    text = `explorer/texts/${found.name}`;
    const source = own
      ? `Your text has ${plural(found.words, "word")}, and ${count(found.distinct)} different ones.`
      : `These are ${count(found.words)} simulated plays of ${count(found.distinct)} tracks, and each title counts as a word.`;
    fill(find("source"), `${source} The library works out all that follows, on the server.`);
    find("simulated").hidden = Boolean(own);
    find("plays").hidden = !own;
    for (const id of ["words", "words-typed"]) field(id).value = field(id).max = found.words;
    field("word").value = "";
    await Promise.all([refreshGrid(), refreshRace(), refreshSteps()]);
  });
}

for (const [from, to] of [
  ["words", "words-typed"],
  ["words-typed", "words"],
]) {
  find(from).oninput = () => {
    if (!field(from).value) return;
    field(to).value = field(from).value;
    refreshGrid();
    refreshRace();
  };
}
for (const [id, move] of /** @type {const} */ ([
  ["back", -1],
  ["next", 1],
])) {
  find(id).onclick = () => {
    field("step").stepUp(move);
    showSteps(steps);
  };
}
find("shape").oninput = refreshGrid;
find("race-choice").oninput = refreshRace;
find("counters").oninput = refreshSteps;
find("step").oninput = () => showSteps(steps);
find("calculator").oninput = refreshSize;
find("plays").onclick = () => use();
find("file").onchange = () => field("file").files?.length && use(field("file").files?.[0]);
find("text-form").onsubmit = (event) => {
  event.preventDefault();
  use(new Blob([field("text").value]));
};

document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  use(event.dataTransfer?.files[0] ?? new Blob([event.dataTransfer?.getData("text") ?? ""]));
};
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;

use();
refreshSize();
