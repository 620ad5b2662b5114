// Users' keys and groups, shown so that two that differ never look alike.

/** The flags of England, Scotland and Wales are spelt with characters that are invisible alone. */
const FLAG = /\u{1f3f4}[\u{e0030}-\u{e007a}]{3,7}\u{e007f}/u;
/** Joiners and variation selectors shape emoji, keycaps and scripts such as Persian. */
const SHAPING = /(?<=\P{ASCII})(?:\p{Join_Control}(?=\P{ASCII})|\p{VS})|\ufe0f(?=\u20e3)/u;
/** Only a single space between words can be seen. */
const BLANK = /^ | $|(?<= ) | (?= )/u;
const HIDDEN = /(?! )[\p{Cc}\p{Z}\p{Default_Ignorable_Code_Point}]/u;
const SPECIAL = new RegExp(
  `${FLAG.source}|${SHAPING.source}|(?<blank>${BLANK.source})|(?<hidden>${HIDDEN.source})`,
  "gu",
);

const letters = new Intl.Segmenter();

/**
 * Something that the page adds to a key. It has its own direction, and so leaves the key's alone.
 * @param {"blank" | "spelt"} kind
 * @param {string} text
 */
function mark(kind, text) {
  const element = document.createElement("span");
  return Object.assign(element, { className: kind, dir: "ltr", textContent: text });
}

/** @param {string} text */
function marked(text) {
  const parts = [];
  let reached = 0;
  for (const { 0: found, index, groups } of text.matchAll(SPECIAL)) {
    if (!groups?.blank && !groups?.hidden) continue;
    const code = `\\u{${found.codePointAt(0)?.toString(16)}}`;
    parts.push(text.slice(reached, index), groups.blank ? mark("blank", " ") : mark("spelt", code));
    reached = index + found.length;
  }
  return [...parts, text.slice(reached)];
}

/**
 * Cuts between whole letters, and in the middle, since long paths and ids often differ at the end.
 * @param {string} text
 * @param {number} most
 */
function shortened(text, most) {
  if (text.length <= most) return text;
  const segments = letters.segment(text);
  const head = segments.containing(0.7 * most)?.index;
  const last = segments.containing(text.length - 0.3 * most);
  return `${text.slice(0, head)}…${last ? text.slice(last.index + last.segment.length) : ""}`;
}

/**
 * What would not show, or would reorder its neighbours, is marked or spelt out.
 * @param {string} key
 * @param {{hex?: string, most?: number}} [options] Its bytes if they are not UTF-8, and the length to cut at.
 */
export function keyText(key, { hex = "", most = 500 } = {}) {
  const text = document.createElement("bdi");
  text.append(...marked(shortened(key, most)));
  if (hex) text.append(" ", mark("spelt", `hex ${shortened(hex, most)}`));
  text.title = text.textContent ?? "";
  return text;
}

/** @param {{key: string, key_hex?: string}} row */
export function identity(row) {
  return row.key_hex ? `hex ${row.key_hex}` : `text ${row.key}`;
}
