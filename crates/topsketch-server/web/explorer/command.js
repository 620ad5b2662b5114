// The `topsketch top` command that prints one of the lists.

import { field, fill, find, make } from "../common/dom.js";
import { pathOf } from "./source.js";

/** @import { Race } from "./race.js" */

/** @param {string} name */
function shellPath(name) {
  const path = name.startsWith("-") ? `./${name}` : name;
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}

/** @param {Race} race */
export function showCommand({ text, words, memory, k }) {
  // The command cannot stop after so many words, so anything but a whole file is a download.
  const file = words === text.words ? text.file : undefined;
  const algorithm = field("algorithm").value;
  const parts = [
    "topsketch top",
    file && "--words",
    file && text.encoding && `--encoding ${text.encoding}`,
    "--format lines",
    `-k ${k}`,
    ...(algorithm === "exact"
      ? ["--exact"]
      : ["--threads 1", `--memory ${memory / 1024}KiB`, `--algorithm ${algorithm}`]),
    shellPath(file ?? "words.txt"),
  ];
  const pieces = parts.flatMap((part) => (part ? [" ", make("span", "", part)] : []));
  fill(find("command"), ...pieces.slice(1));
  find("download-first").hidden = Boolean(file);
  find("download").setAttribute("href", `${pathOf(text)}/words?words=${words}`);
}
