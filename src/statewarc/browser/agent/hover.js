// Elements whose style sheets show more when the mouse is over them.

import { shadowRoots } from "./tree.js";

const REVEALING = /^(.*?[^\s>+~(]):hover([^\s>+~]*)([\s>+~].+)$/;

const selectorsOfSheet = new WeakMap();

function* styleRules(holder) {
  let rules;
  try {
    rules = holder.cssRules ?? holder.styleSheet?.cssRules ?? [];
  } catch {
    return; // Another origin's sheet cannot be read.
  }
  for (const rule of rules) {
    if (rule.selectorText) yield rule;
    else yield* styleRules(rule);
  }
}

/** Pairs of selectors: what is hovered, and what that shows. */
function revealingSelectors(sheet) {
  if (!selectorsOfSheet.has(sheet)) {
    const pairs = [...styleRules(sheet)]
      .filter((rule) => rule.selectorText.includes(":hover"))
      .filter(({ style }) => style.display && style.display !== "none" || style.visibility === "visible")
      .flatMap((rule) => rule.selectorText.split(/,(?![^(]*\))/))
      .map((selector) => REVEALING.exec(selector.trim()))
      .filter(Boolean)
      .map(([, start, end, rest]) => [start + end, start + end + rest]);
    selectorsOfSheet.set(sheet, pairs);
  }
  return selectorsOfSheet.get(sheet);
}

/** A lone "¶" beside a heading is not worth a state. */
const isWorthShowing = (element) =>
  /\p{L}/u.test(element.textContent) || element.matches("button, :has(button, input, select, img)");

function hoverTargetsIn(root, hovered, shown) {
  try {
    return [...root.querySelectorAll(shown)]
      .filter((element) => !element.checkVisibility({ visibilityProperty: true }) && isWorthShowing(element))
      .map((element) => {
        const before = element.previousElementSibling;
        return before?.matches(hovered) && /[+~]/.test(shown) ? before : element.parentElement?.closest(hovered);
      });
  } catch {
    return []; // Cut at `:hover`, the selector is no longer one.
  }
}

export function cssHoverTargets() {
  return new Set([document, ...shadowRoots.values()].flatMap((root) =>
    [...root.styleSheets ?? [], ...root.adoptedStyleSheets ?? []]
      .flatMap(revealingSelectors)
      .flatMap(([hovered, shown]) => hoverTargetsIn(root, hovered, shown))
  ));
}
