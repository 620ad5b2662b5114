// What the reader chose. The URL holds it, and a "choice" event tells of each change.

const NAMES = /** @type {const} */ ([
  "chart",
  "view",
  "group",
  "group_hex",
  "window",
  "baseline",
  "rank",
  "end",
  "k",
  "key",
  "key_hex",
]);

/** @typedef {Record<(typeof NAMES)[number], string>} Choice Empty is the default. */

/** The server takes 64 KiB for a request's head, which also has the group and the headers. */
const MAX_KEY_IN_URL = 56_000;

/** @param {{key: string, key_hex?: string}} named */
export function fitsUrl({ key, key_hex: hex }) {
  return String(new URLSearchParams({ key: hex || key })).length <= MAX_KEY_IN_URL;
}

export function chosen() {
  const query = new URLSearchParams(location.search);
  const choice = Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""]));
  return /** @type {Choice} */ ({ ...choice, ...history.state });
}

/** @param {Choice} choice */
export function isChosen(choice) {
  const current = chosen();
  return NAMES.every((name) => choice[name] === current[name]);
}

/**
 * A key that would keep the page from reloading goes into the history entry's state instead.
 * @param {Choice} choice
 */
function entry(choice) {
  const { key, key_hex, ...rest } = choice;
  const fits = fitsUrl({ key: key + key_hex });
  const given = Object.entries(fits ? choice : rest).filter(([, value]) => value);
  return { state: fits ? null : { key, key_hex }, url: `?${new URLSearchParams(given)}` };
}

/** @param {Partial<Choice>} changes */
export function linkTo(changes) {
  return entry({ ...chosen(), ...changes }).url;
}

/**
 * @param {Partial<Choice>} changes
 * @param {"pushState" | "replaceState"} [how] The page's own choices replace, so that Back skips them.
 */
export function choose(changes, how = "pushState") {
  const choice = { ...chosen(), ...changes };
  const { state, url } = entry(choice);
  if (!isChosen(choice)) history[how](state, "", url);
  dispatchEvent(new Event("choice"));
}

addEventListener("popstate", () => dispatchEvent(new Event("choice")));
