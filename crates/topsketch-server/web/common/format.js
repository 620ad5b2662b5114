// Numbers, sizes and times for a reader.

/** @typedef {number | bigint} Count A `bigint` where a `number` would lose digits. */

/** @param {Count} number */
export function count(number) {
  return number.toLocaleString("en");
}

/**
 * @param {Count} number
 * @param {string} noun
 */
export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.0001) return "<0.01%";
  return `${(100 * share).toFixed(share < 0.1 ? 2 : 1)}%`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return `${Number((bytes / 1024 ** power).toPrecision(4)).toLocaleString("en", { maximumFractionDigits: 1 })} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @type {[string, string, number][]} */
const UNITS = [
  ["day", "d", 86400],
  ["hour", "h", 3600],
  ["minute", "m", 60],
  ["second", "s", 1],
];

/**
 * In words, and as the server reads it.
 * @param {number} seconds
 */
export function duration(seconds) {
  const [noun, letter, length] = UNITS.find(([, , length]) => seconds % length === 0) ?? UNITS[3];
  return { words: plural(seconds / length, noun), short: `${seconds / length}${letter}` };
}

/** @param {string} short A duration as `duration` writes it. */
export function seconds(short) {
  const [, number, unit] = /^(\d+)(.)$/.exec(short) ?? [];
  const length = UNITS.find(([, letter]) => letter === unit)?.[2];
  return length && length * Number(number);
}

/** @param {number} seconds */
export function ago(seconds) {
  const [noun, , length] = UNITS.find(([, , length]) => seconds >= 2 * length) ?? UNITS[3];
  return seconds < 2 ? "just now" : `${plural(Math.floor(seconds / length), noun)} ago`;
}

/** @param {string | number} time */
function isToday(time) {
  return new Date(time).toDateString() === new Date().toDateString();
}

/**
 * In the reader's zone, as precisely as slices of `seconds` need, and with the date unless it is today.
 * @param {string | number} time
 * @param {number} seconds
 * @param {boolean} [needsDate]
 */
export function moment(time, seconds, needsDate = false) {
  const date = new Date(time);
  return date.toLocaleString(undefined, {
    ...(isToday(time) && !needsDate ? {} : { month: "short", day: "numeric" }),
    ...(seconds % 60 ? { second: "2-digit" } : {}),
    hour: "numeric",
    minute: "2-digit",
  });
}

/**
 * The real ends of a range. Its last slice may have only begun, so its length would mislead.
 * @param {{start: string, end: string}} range
 * @param {{now: string, every_seconds: number}} chart
 */
export function period({ start, end }, { now, every_seconds: every }) {
  const isOpen = Date.parse(end) > Date.parse(now);
  return `${moment(start, every)} ${isOpen ? "until now" : `to ${moment(end, every, !isToday(start))}`}`;
}

/** @param {{lower: Count, upper: Count}} bounds */
export function atLeast({ lower, upper }) {
  return lower === upper ? count(lower) : `≥ ${count(lower)}`;
}

/** @param {{lower: Count, upper: Count}} bounds */
export function between({ lower, upper }) {
  return lower === upper ? count(lower) : `${count(lower)} to ${count(upper)}`;
}
