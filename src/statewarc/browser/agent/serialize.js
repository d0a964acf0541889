// The live DOM as HTML that shows the same with no script: form values, shadow roots and scripted styles included.

import { attributePairs, shadowOf } from "./tree.js";

const VOID = new Set("area base br col embed frame hr img input link meta param source track wbr".split(" "));
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

const escapeHtml = (text) => text.replace(/[&<>"]/g, (character) => ENTITIES[character]);
const escapeCss = (css) => css.replace(/<\/(?=style)/gi, "<\\/");
const rulesOf = (sheet) => [...sheet.cssRules].map((rule) => rule.cssText).join("\n");

function adoptedStyles(root) {
  return [...root.adoptedStyleSheets ?? []].map((sheet) => `<style>${escapeCss(rulesOf(sheet))}</style>`).join("");
}

function liveAttributes(element) {
  const attributes = new Map(attributePairs(element));
  const flag = (name, on) => on ? attributes.set(name, "") : attributes.delete(name);
  if (element.localName === "option") flag("selected", element.selected);
  if (element.localName !== "input") return attributes;
  if (element.type === "checkbox" || element.type === "radio") flag("checked", element.checked);
  else if (element.type === "password") attributes.delete("value");
  else if (element.value || attributes.has("value")) attributes.set("value", element.value);
  return attributes;
}

function contentOf(element) {
  switch (element.localName) {
    case "script": // Its code is in the response that brought it.
    case "noscript":
    case "iframe":
      return "";
    case "style":
      return escapeCss(element.textContent.trim() || !element.sheet ? element.textContent : rulesOf(element.sheet));
    case "textarea":
      return escapeHtml(element.value);
    case "body":
      return childrenOf(element) + adoptedStyles(document);
  }
  const shadow = shadowOf(element);
  const hidden = shadow && `<template shadowrootmode="open">${childrenOf(shadow)}${adoptedStyles(shadow)}</template>`;
  return (hidden ?? "") + childrenOf(element);
}

function childrenOf(parent) {
  let html = "";
  for (let node = parent.firstChild; node; node = node.nextSibling) {
    if (node.nodeType === Node.TEXT_NODE) html += escapeHtml(node.data);
    if (node.nodeType !== Node.ELEMENT_NODE) continue;
    html += `<${node.localName}`;
    for (const [name, value] of liveAttributes(node)) html += ` ${name}="${escapeHtml(value)}"`;
    html += VOID.has(node.localName) ? ">" : `>${contentOf(node)}</${node.localName}>`;
  }
  return html;
}

export function serialize() {
  return (document.compatMode === "BackCompat" ? "" : "<!DOCTYPE html>") + childrenOf(document);
}
