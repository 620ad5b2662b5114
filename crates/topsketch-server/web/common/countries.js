// Groups that are countries' codes.

import { make } from "./dom.js";
import { keyText } from "./keys.js";

const names = new Intl.DisplayNames("en", { type: "region", fallback: "none" });

/** @param {string} group */
export function countryName(group) {
  return /^[A-Z]{2}$/.test(group) ? names.of(group) : undefined;
}

/**
 * Only the demo's groups are known to be countries. Elsewhere DE may be Delaware.
 * @param {{group: string | null, group_hex?: string}} named
 * @param {{is_demo: boolean}} site
 */
export function groupText({ group, group_hex: hex }, site) {
  if (group === null) return make("span", "", "all groups");
  const country = site.is_demo && countryName(group);
  return keyText(country ? `${country} (${group})` : group, { hex, most: 100 });
}
