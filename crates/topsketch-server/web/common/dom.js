// Builds elements. A string always becomes text, never markup.

export { keyText } from "./keys.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} [classes]
 * @param {...Child} children
 */
export function make(tag, classes = "", ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return parent;
}

/**
 * Like `fill`, but a child that has not changed stays, and with it the reader's selection, scroll
 * and focus. So equal children must have equal handlers.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function refill(parent, ...children) {
  const before = [...parent.childNodes];
  const after = children.flatMap((child) =>
    child ? [typeof child === "string" ? new Text(child) : child] : [],
  );
  after.forEach((node, at) => {
    if (!before[at]) parent.append(node);
    else if (!before[at].isEqualNode(node)) before[at].replaceWith(node);
  });
  before.slice(after.length).forEach((node) => node.remove());
  return parent;
}

/** @param {Element} element */
export function holdsSelection(element) {
  const selection = getSelection();
  return selection?.isCollapsed === false && selection.containsNode(element, true);
}

/** @param {string} id */
export function find(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function field(id) {
  return /** @type {HTMLInputElement} */ (find(id));
}

/** @param {[string, Child][]} figures Each one's name and value. */
export function figureList(figures) {
  return figures.map(([name, value]) =>
    make("div", "", make("dt", "", name), make("dd", "", value)),
  );
}

/**
 * A bar's part, whose length is `part` of `whole`.
 * @param {string} classes
 * @param {"width" | "height"} side
 * @param {number} part
 * @param {number} whole
 */
export function piece(classes, side, part, whole) {
  const element = make("span", classes);
  element.style[side] = `${(100 * part) / (whole || 1)}%`;
  return element;
}

/** @param {string} message Empty to take it away. */
export function showProblem(message) {
  const problem = find("problem");
  problem.hidden = !message;
  if (problem.textContent !== message) problem.textContent = message;
}
