// Runs an action that the reader started. Its error stays on the page, whereas a refresh's is
// cleared by the next one.

import { ServerError } from "../common/api.js";
import { find, refill } from "../common/dom.js";

/**
 * @param {string} failure What to say before the cause.
 * @param {() => Promise<void>} action
 */
export async function attempt(failure, action) {
  const notice = find("failure");
  notice.hidden = true;
  try {
    await action();
    dispatchEvent(new Event("acted"));
  } catch (error) {
    const cause = error instanceof ServerError ? error.message : "the server cannot be reached";
    refill(notice, `${failure}: ${cause}.`).hidden = false;
    notice.scrollIntoView({ block: "nearest" });
  }
}

addEventListener("choice", () => (find("failure").hidden = true));
