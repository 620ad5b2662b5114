// Builds elements. A string always becomes text, never markup.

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

/** @param {string} id */
export function find(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function field(id) {
  return /** @type {HTMLInputElement} */ (find(id));
}

/**
 * A user's key. What would not show, or would reorder its neighbours, is spelt out.
 * @param {string} key
 */
export function keyText(key) {
  const spelt = key
    .slice(0, 500)
    .replace(
      /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
      (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
    );
  const text = make("bdi", "", spelt, key.length > 500 && "…");
  text.title = spelt;
  return text;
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
