// The field for the group, which also takes another case or a country's name.

import { countryName, groupText } from "../common/countries.js";
import { field, find, make, refill } from "../common/dom.js";
import { plural } from "../common/format.js";
import { choose, chosen } from "./choice.js";
import { offer } from "./options.js";
import { loosely, similar, suggest } from "./suggestions.js";

/** @import { Group } from "../common/types.js" */
/** @import { Board } from "./load.js" */

/** @type {Group[]} */
let known = [];

/** @param {Group} named */
const names = ({ group }) => [group, countryName(group) ?? group];

/** @param {Group} named */
const asChoice = ({ group, group_hex = "" }) => ({ group, group_hex });

/** @param {Board} board */
export function showGroups({ site, groups, choice, answer }) {
  known = groups;
  offer(
    "groups",
    groups.map(({ group }) => [group, (site.is_demo && countryName(group)) || ""]),
  );
  field("group").placeholder = groups.length
    ? `All ${plural(groups.length, "group")}`
    : "No groups";

  const isKnown = !choice.group || groups.some(({ group }) => group === choice.group);
  if (isKnown || ("total" in answer && answer.total)) return void refill(find("no-group"));
  const others = similar(choice.group, groups, names);
  refill(
    find("no-group"),
    make("p", "", "The window has no group of exactly this name."),
    suggest(others.map((other) => [groupText(other, site), asChoice(other)])),
  );
}

/** Chooses the group that is typed in the field. */
export function chooseGroup() {
  const typed = field("group").value;
  if (typed === chosen().group) return;
  const near = known.filter((named) => typed && names(named).map(loosely).includes(loosely(typed)));
  const match = known.find(({ group }) => group === typed) ?? (near.length === 1 && near[0]);
  choose(asChoice(match || { group: typed }));
}

export function watchGroups() {
  find("group").onchange = chooseGroup;
  find("group").oninput = (event) => {
    const isPicked = !(event instanceof InputEvent) || event.inputType === "insertReplacementText";
    if (isPicked || !field("group").value) chooseGroup();
  };
  find("choice").onsubmit = (event) => {
    event.preventDefault();
    chooseGroup();
  };
  const show = () => (field("group").value = chosen().group);
  addEventListener("choice", show);
  show();
}
