// The server's answers, as far as the pages read them. Only the type checker loads this file.

/** @import { Count } from "./format.js" */

/** @typedef {{needs_token: boolean, is_demo: boolean, csv_headings: Record<"top" | "rising", string[]>}} Site */
/** @typedef {"write" | "read" | "public"} Access */
/** @typedef {{charts: ChartInfo[], access: Access, used_bytes: number, max_bytes: number}} Server */

/**
 * @typedef {object} ChartInfo
 * @property {string} name
 * @property {number} window_seconds
 * @property {number} every_seconds
 * @property {number} [keep_seconds]
 * @property {string} [kept_since]
 * @property {number} memory_bytes
 * @property {boolean} [public]
 * @property {Count} accepted
 * @property {Count} late
 * @property {string} now
 */

/** @typedef {{key: string, key_hex?: string}} Key */
/** @typedef {{group: string, group_hex?: string}} Group */
/** @typedef {{group: string | null, group_hex?: string}} Scope `null` is all groups. */
/** @typedef {{lower: Count, upper: Count}} Bounds */
/** @typedef {{start: string, end: string, total: Count}} Stretch */

/** @typedef {Key & Bounds & {certain: boolean}} Row */
/** @typedef {Scope & Stretch & {baseline_start?: string, refused?: Count, rows: Row[]}} Answer */

/** @typedef {Row & {count: Count, previous_rank: number | null}} TopRow */
/** @typedef {Omit<Answer, "rows"> & {unlisted_max: Count, rows: TopRow[]}} TopAnswer */

/**
 * @typedef {Row & {baseline_lower: Count, baseline_upper: Count, rise_lower: number,
 *   rise_upper: number, sparkline?: number[]}} RisingRow
 */
/**
 * @typedef {Omit<Answer, "rows"> & {rank: "gain" | "relative", baseline_start: string,
 *   baseline_total: Count, unlisted_max: number, note?: string, rows: RisingRow[]}} RisingAnswer
 */

/** @typedef {Stretch & Bounds} Reading */
/** @typedef {Reading & {history: Reading[], blocked?: boolean}} KeyAnswer */

export {};
