// How a reader, and the crawler, would tell one control from another.

import { isField } from "./fields.js";
import { attributePairs, lineOf, matches } from "./tree.js";
import { tidy } from "./walk.js";

const LONGEST = 120;
const PASSING_CLASS = /\d|active|current|select|open|clos|hover|focus|show|hid|expand|collaps|disabl|odd|even|first|last/i;
const OVERLAY_ROLES = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";

const wordsOf = (element) => element.isContentEditable ? "" : element.innerText?.trim() || element.textContent;

/** The words of a field's label, less those of a list of options that stands inside it. */
const captionOf = (field) =>
  [...field.labels?.[0]?.childNodes ?? []].filter((node) => !node.contains(field)).map((node) => node.textContent).join(" ");

export function labelOf(element) {
  const attribute = (name) => element.getAttribute(name);
  const isPressed = ["submit", "button", "reset"].includes(attribute("type"));
  const own = isField(element) ? isPressed ? element.value : captionOf(element) : wordsOf(element);
  const candidates = [
    /[\p{L}\p{N}]/u.test(own ?? "") && own,
    ...["aria-label", "title", "alt", "placeholder"].map(attribute),
    element.querySelector("img[alt]")?.alt,
    isField(element) ? attribute("name") : own,
  ];
  return tidy((candidates.find(Boolean) || "").trimStart().slice(0, 20 * LONGEST)).slice(0, LONGEST).toWellFormed();
}

/** The element's attributes. `form-method` and `form-role` are ours: they speak of the form around it. */
export function attributesOf(element) {
  const attributes = attributePairs(element)
    .filter(([name]) => name !== "style" && !(name === "value" && element.type === "password"))
    .map(([name, value]) => [name, value.slice(0, 2 * LONGEST)]);
  const form = element.closest("form");
  if (form?.getAttribute("method")?.toLowerCase() === "post") attributes.push(["form-method", "post"]);
  if (element.closest("search, [role=search]")) attributes.push(["form-role", "search"]);
  return attributes;
}

/** The id, classes and `data-` names by which a script could pick the element out. */
export function hooksOf(element) {
  return [element.getAttribute("id"), ...element.classList, ...Object.keys(element.dataset ?? {})].filter(Boolean);
}

/** Equal for elements that are built alike, such as the rows of a list. */
export function patternOf(element, xpath) {
  const classes = [...element.classList].filter((name) => !PASSING_CLASS.test(name)).slice(0, 2);
  const data = element.getAttributeNames().filter((name) => /^data-\D+$/.test(name)).slice(0, 2);
  return [xpath.replace(/\[\d+\]/g, ""), ...classes, ...data].join(".");
}

/** Returns a function that gives the opening words of the dialog or fixed banner around an element. */
export function overlayFinder() {
  const known = new Map();
  const floats = (node) => matches(node, OVERLAY_ROLES) || getComputedStyle(node).position === "fixed";
  return (element) => {
    for (const node of lineOf(element)) {
      if (node === document) break;
      if (!known.has(node)) known.set(node, floats(node) ? tidy(node.textContent.slice(0, 5000)).slice(0, 600) : null);
      if (known.get(node) !== null) return known.get(node);
    }
    return "";
  };
}

/** The fixed element that covers the whole window, as the backdrop of a modal dialog does. */
export function backdrop() {
  const corners = [[1, 1], [innerWidth - 2, innerHeight - 2]];
  const [one, other] = corners.map(([x, y]) => [...lineOf(document.elementFromPoint(x, y))]);
  return one.find((node) => node !== document && other.includes(node) && getComputedStyle(node).position === "fixed");
}

/** The words of the row that holds one of several look-alike controls: all that is around it and no neighbour. */
export function rowOf(element, neighbours) {
  let row = element;
  while (row.parentElement && !neighbours.some((other) => row.parentElement.contains(other))) row = row.parentElement;
  return tidy(row.textContent.slice(0, 2000)).slice(0, 2 * LONGEST);
}
