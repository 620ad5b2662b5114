// Ties the controls to the cards. Each change is a request to the server, where the library answers it.

import { ask } from "../common/api.js";
import { field, find, showProblem } from "../common/dom.js";
import { loadSize, showSize } from "./calculator.js";
import { showCommand } from "./command.js";
import { drawGrid, follow, showGrid } from "./grid.js";
import { panel } from "./panel.js";
import { showRace } from "./race.js";
import { drawScatter } from "./scatter.js";
import { labelSliders, remember, restore, settings } from "./settings.js";
import { pathOf, watchSource } from "./source.js";
import { showSteps } from "./steps.js";

/** @import { Grid } from "./grid.js" */
/** @import { Race } from "./race.js" */
/** @import { Text } from "./source.js" */
/** @import { Steps } from "./steps.js" */

/** @type {Text} The controls that ask about it are wired only once there is one. */
let text;
/** @type {{grid?: Grid, race?: Race, steps?: Steps}} */
const shown = {};

function draw() {
  if (!shown.grid) return;
  drawGrid(shown.grid);
  drawScatter(shown.grid);
}

const refreshGrid = panel(
  ["grid-card", "scatter-card"],
  () => {
    const { words, word, width, depth, conservative } = settings();
    return ask(`${pathOf(text)}/grid`, { words, word, width, depth, conservative });
  },
  (/** @type {Grid} */ grid) => {
    showGrid((shown.grid = grid));
    draw();
  },
);

const refreshRace = panel(
  ["race-card"],
  async () => {
    const { words, memory, k } = settings();
    const asked = { text, words, memory, k };
    return { ...asked, ...(await ask(`${pathOf(text)}/race`, { words, memory, k })) };
  },
  (/** @type {Race} */ race) => {
    showRace((shown.race = race));
    showCommand(race);
  },
);

const refreshSteps = panel(
  ["steps-card"],
  async () => {
    const { counters } = settings();
    return { counters, steps: await ask(`${pathOf(text)}/steps`, { counters }) };
  },
  (/** @type {Steps} */ steps) => showSteps((shown.steps = steps)),
);

const refreshSize = panel(["size-card"], loadSize, showSize);

function wireControls() {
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
  // The slider has brought what was typed into the text's range.
  find("words-typed").onchange = () => (field("words-typed").value = field("words").value);
  for (const [id, move] of /** @type {const} */ ([
    ["back", -1],
    ["next", 1],
  ])) {
    find(id).onclick = () => {
      field("step").stepUp(move);
      field("step").dispatchEvent(new Event("input", { bubbles: true }));
    };
  }
  // A browser would put the dropped word into the middle of the one that is there.
  find("word").ondrop = (event) => {
    const word = event.dataTransfer?.getData("text").trim();
    if (!word || event.dataTransfer?.files.length) return;
    event.preventDefault();
    follow(word.slice(0, field("word").maxLength));
  };
  find("shape").oninput = refreshGrid;
  find("race-choice").oninput = refreshRace;
  find("algorithm").oninput = () => shown.race && showCommand(shown.race);
  find("counters").oninput = refreshSteps;
  find("step").oninput = () => shown.steps && showSteps(shown.steps);
}

const earlier = restore();
labelSliders();
document.oninput = () => {
  labelSliders();
  if (!text) return;
  remember(text);
  // The reader has gone on with this text, and an error about another would cover the cards.
  showProblem("");
};
find("calculator").oninput = refreshSize;
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
refreshSize();

watchSource(earlier, (chosen) => {
  if (!text) wireControls();
  text = chosen;
  field("words").max = field("words-typed").max = String(text.words);
  if (text !== earlier) {
    field("words").value = String(text.words);
    field("word").value = "";
  }
  field("words-typed").value = field("words").value;
  labelSliders();
  remember(text);
  for (const refresh of [refreshGrid, refreshRace, refreshSteps]) refresh();
});
