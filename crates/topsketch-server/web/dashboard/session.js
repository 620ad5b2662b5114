// Signing in and out.

import { token } from "../common/api.js";
import { field, find } from "../common/dom.js";

/** @import { Access, Site } from "../common/types.js" */

function openForm() {
  const wasHidden = find("sign-in").hidden;
  find("sign-in").hidden = false;
  if (wasHidden) find("token").focus();
}

function closeForm() {
  find("sign-in").hidden = find("wrong-token").hidden = true;
}

export function refuseToken() {
  token.set("");
  find("wrong-token").hidden = false;
  openForm();
}

/**
 * @param {Site} site
 * @param {Access | undefined} access Without any, there is nothing to do but sign in.
 */
export function showSession(site, access) {
  find("enter").hidden = !site.needs_token || !access || access === "write";
  find("leave").hidden = !site.needs_token || !token.get();
  find("read-only").hidden = access !== "read";
  find("stay-out").hidden = !access;
  if (!access) openForm();
}

export function watchSession() {
  find("enter").onclick = openForm;
  find("stay-out").onclick = () => {
    closeForm();
    find("enter").focus();
  };
  find("leave").onclick = () => {
    token.set("");
    // Nothing that the token showed may stay in the page.
    location.reload();
  };
  find("sign-in").onsubmit = (event) => {
    event.preventDefault();
    const typed = field("token").value.trim();
    field("token").value = "";
    // No token has other characters, and no header can.
    if (!/^[ -~]+$/.test(typed)) return refuseToken();
    token.set(typed);
    closeForm();
    dispatchEvent(new Event("acted"));
  };
}
