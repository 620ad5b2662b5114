// The choice of a text: the simulated plays, or one that is pasted, chosen or dropped.

import { ServerError, ask } from "../common/api.js";
import { field, fill, find, keyText, showProblem } from "../common/dom.js";
import { count, plural } from "../common/format.js";
import { decode } from "./decode.js";
import { cause } from "./panel.js";

/**
 * @typedef {object} Text
 * @property {string} name The server's name for it.
 * @property {number} words
 * @property {number} distinct
 * @property {string} [file] The name of the file that it came from.
 * @property {string} [encoding] The file's encoding, if the reader had to name it.
 */

const TEXTS = "explorer/texts";
const PLAYS = "plays";
const MAX_BYTES = 16 << 20;

class Undecodable extends ServerError {}

/** @param {Text} text */
export function pathOf(text) {
  return `${TEXTS}/${text.name}`;
}

/** @param {Blob} blob */
function checkSize(blob) {
  if (blob.size > MAX_BYTES) throw new ServerError(413, "the explorer takes up to 16 MiB of text");
  return blob;
}

/**
 * @param {string} content
 * @returns {Promise<Text>}
 */
async function upload(content) {
  return ask(TEXTS, {}, checkSize(new Blob([content])));
}

/**
 * @param {File} file
 * @param {string} [encoding]
 * @returns {Promise<Text>}
 */
async function uploadFile(file, encoding) {
  const bytes = await checkSize(file)
    .arrayBuffer()
    .catch(() => {
      throw new ServerError(400, "that cannot be read. Choose one text file, not a folder");
    });
  const content = decode(new Uint8Array(bytes), encoding);
  if (content === undefined)
    throw new Undecodable(
      400,
      `this file is not plain text in ${encoding ?? "UTF-8"}. Choose its encoding, or save it as plain text in UTF-8`,
    );
  return { ...(await upload(content)), file: file.name, encoding };
}

/** @param {Text} text */
function describe({ name, words, distinct, file }) {
  const isOwn = name !== PLAYS;
  fill(
    find("source"),
    isOwn && (file ? keyText(file) : "Your text"),
    isOwn
      ? ` has ${plural(words, "word")}, and ${plural(distinct, "different one")}.`
      : `These are ${count(words)} simulated plays of ${count(distinct)} tracks, and each title counts as a word.`,
    " The library works out all that follows, on the server.",
  );
  find("simulated").hidden = isOwn;
  find("plays").hidden = !isOwn;
}

/** @param {(file: File) => void} take */
function watchDrops(take) {
  /** @param {DragEvent} event */
  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
  document.ondragover = (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  };
  document.ondragleave = () => document.body.classList.remove("dropping");
  document.ondrop = (event) => {
    document.body.classList.remove("dropping");
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    take(file);
  };
}

/**
 * @param {Text | undefined} earlier The text to start with, if the server still has it.
 * @param {(text: Text) => void} use Gets the first text, and each one that is chosen later.
 */
export function watchSource(earlier, use) {
  let choices = 0;

  /**
   * A later choice overrules this one, whichever the server answers first.
   * @param {string} name
   * @param {() => Promise<Text>} load
   */
  async function choose(name, load) {
    const choice = ++choices;
    showProblem("");
    fill(find("loading"), "Reading ", keyText(name), "…");
    const outcome = await load().then(
      (text) => ({ text }),
      (error) => ({ error }),
    );
    if (choice !== choices) return;
    fill(find("loading"));
    if ("error" in outcome) return refuse(outcome.error);
    find("encoding-choice").hidden = !outcome.text.encoding || outcome.text === earlier;
    describe(outcome.text);
    use(outcome.text);
  }

  /** @param {unknown} error */
  function refuse(error) {
    const hasText = find("source").hasChildNodes();
    showProblem(`${cause(error)}${hasText ? " The page still shows the text from before." : ""}`);
    if (!hasText) find("plays").hidden = false;
    if (!(error instanceof Undecodable)) return;
    find("encoding-choice").hidden = false;
    find("own").setAttribute("open", "");
    find("encoding").focus();
  }

  /** @param {File} file */
  function chooseFile(file) {
    const encoding = field("encoding");
    const read = () => choose(file.name, () => uploadFile(file, encoding.value || undefined));
    encoding.value = "";
    encoding.onchange = read;
    read();
  }

  const plays = () => ask(`${TEXTS}/${PLAYS}`);
  find("plays").onclick = () => choose("the plays", plays);
  find("text-form").onsubmit = (event) => {
    event.preventDefault();
    choose("your text", () => upload(field("text").value));
  };
  find("file").onchange = () => {
    const file = field("file").files?.[0];
    // A browser tells of no change when the file that the control holds is chosen again.
    field("file").value = "";
    if (file) chooseFile(file);
  };
  watchDrops(chooseFile);
  choose("the text", () => (earlier ? ask(pathOf(earlier)).then(() => earlier, plays) : plays()));
}
