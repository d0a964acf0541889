// The document as one tree, shadow roots included, and the XPaths that name its elements.

import { wrap } from "./natives.js";

export const SHADOW_STEP = "/#shadow-root";
export const FRAME_STEP = "/#document";

/** Each shadow root, open or closed, by its host. */
export const shadowRoots = new Map();

export const shadowOf = (element) => shadowRoots.get(element) ?? element.shadowRoot;

/** A form's fields shadow its properties: `<input name="parentNode">`. */
const property = (owner, name) => {
  const { get } = Object.getOwnPropertyDescriptor(owner.prototype, name);
  return (node) => get.call(node);
};
const parentNodeOf = property(Node, "parentNode");

export const matches = (element, selector) => Element.prototype.matches.call(element, selector);

export const attributePairs = (element) => element.getAttributeNames().map((name) => [name, element.getAttribute(name)]);

export function parentOf(node) {
  const parent = parentNodeOf(node);
  return parent instanceof ShadowRoot ? parent.host : parent;
}

/** The node, then all that contain it, up to the document. */
export function* lineOf(node) {
  for (; node; node = parentOf(node)) yield node;
}

/** Returns a function that gives the XPath step of each child of one parent, in turn. */
export function stepCounter() {
  const counts = new Map();
  return ({ localName }) => {
    const position = (counts.get(localName) ?? 0) + 1;
    counts.set(localName, position);
    return localName === "html" || localName === "body" ? `/${localName}` : `/${localName}[${position}]`;
  };
}

export function elementAt(xpath) {
  let node = document;
  for (const step of xpath.match(/\/[^/]+/g) ?? []) {
    const stepOf = stepCounter();
    const isStep = (child) => child.nodeType === Node.ELEMENT_NODE && stepOf(child) === step;
    node = step === SHADOW_STEP ? shadowOf(node) : [...node.childNodes].find(isStep);
    if (!node) return null;
  }
  return node;
}

export function installTree(onShadowRoot) {
  wrap(Element.prototype, "attachShadow", (call, host) => {
    const root = call();
    shadowRoots.set(host, root);
    onShadowRoot(root);
    return root;
  });
}
