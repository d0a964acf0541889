// Which events each element listens for: directly, or through a framework that delegates.

import { hushBeforeUnload } from "./guards.js";
import { wrap } from "./natives.js";

const HANDLER_PROPERTIES = `click mousedown mouseup pointerdown pointerup dblclick contextmenu mouseover mouseenter
  pointerover pointerenter change input keydown keyup keypress submit scroll wheel hashchange popstate pagehide unload
  beforeunload visibilitychange focus blur mousemove`.split(/\s+/).map((type) => [type, `on${type}`]);
const REACT_NAMES = { doubleclick: "dblclick" };
const SEES_EVENT = /\b(event|arguments|activeElement)\b|native code|^[^{]*\((\.\.\.|\w+ *=)/;
const CLUE = /"[^"\n]*"|'[^'\n]*'|\bdataset\??\.\w+/g;
const NO_WORDS = new Set();

const added = new WeakMap();
const delegating = new WeakMap();
const spoken = new WeakMap();

/** Every type of event that anything on the page has listened for. */
export const typesHeard = new Set();

function jQueryData(target, keys) {
  const own = keys.find((key) => key.startsWith("jQuery") && target[key]?.events);
  if (own) return target[own];
  return keys.some((key) => key.startsWith("jQuery")) ? globalThis.jQuery?._data?.(target) : null;
}

/** A function that takes no event and names none cannot tell which element was hit, so it delegates nothing. */
function mayDelegate(listener) {
  if (typeof listener !== "function") return true;
  if (!delegating.has(listener)) {
    const source = Function.prototype.toString.call(listener);
    const isAttribute = /^function on\w+\(event\)/.test(source);
    const body = isAttribute ? source.slice(source.indexOf("{")) : source;
    delegating.set(listener, listener.length > 0 && !isAttribute || SEES_EVENT.test(body));
  }
  return delegating.get(listener);
}

/** The words in a listener's strings, and the `dataset` names that it reads: its clues to whom and what it serves. */
export function wordsIn(listener) {
  if (typeof listener !== "function") return NO_WORDS;
  if (!spoken.has(listener)) {
    const clues = Function.prototype.toString.call(listener).match(CLUE)?.join(" ") ?? "";
    const asDataset = (_, name) => name.replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
    spoken.set(listener, new Set(clues.replace(/\bdata-([\w-]+)/g, asDataset).match(/[\w-]+/g)));
  }
  return spoken.get(listener);
}

class Heard {
  /** The types of event that the target listens for. */
  own = new Set();
  /** Those of them whose listeners may be meant for descendants, with no way to tell which. */
  wide = new Set();
  /** The listeners that do tell: each has a type and a CSS selector. */
  delegations = [];
  /** The listeners behind `wide`, each with its type. */
  readers = [];

  add(type, listener) {
    this.own.add(type);
    if (!mayDelegate(listener)) return;
    this.wide.add(type);
    this.readers.push({ type, listener });
  }

  addJQuery(data) {
    for (const { origType, selector, handler } of Object.values(data?.events ?? {}).flat()) {
      if (selector) this.delegations.push({ type: origType, selector });
      else this.add(origType, handler);
    }
  }

  /** React, Svelte and Solid listen at the root and keep each element's handlers in properties of the element. */
  addProperty(key, value) {
    if (/^(__|\$\$)[a-z]+$/.test(key)) return this.add(key.slice(2), value);
    for (const [name, handler] of Object.entries(/^__react(Props|EventHandlers)\$/.test(key) && value || {})) {
      const type = /^on[A-Z]/.test(name) && handler && name.slice(2).replace(/Capture$/, "").toLowerCase();
      if (type) this.add(REACT_NAMES[type] ?? type, handler);
    }
  }
}

export function listenersOf(target) {
  const heard = new Heard();
  const keys = Object.keys(target);
  const isReactRoot = keys.some((key) => key.startsWith("_reactListening"));
  const jQuery = jQueryData(target, keys);
  for (const [type, listeners] of added.get(target) ?? []) {
    for (const listener of listeners) {
      const isFrameworks = listener === jQuery?.handle || isReactRoot && listener.name?.startsWith("bound ");
      if (!isFrameworks) heard.add(type, listener);
    }
  }
  for (const [type, property] of HANDLER_PROPERTIES) if (target[property]) heard.add(type, target[property]);
  heard.addJQuery(jQuery);
  for (const key of keys) if (/^(__|\$\$)/.test(key)) heard.addProperty(key, target[key]);
  return heard;
}

function watchListeners(owner) {
  wrap(owner, "addEventListener", (call, self, [type, listener]) => {
    if (type === "beforeunload") hushBeforeUnload();
    call();
    if (!listener) return;
    const target = self ?? globalThis;
    if (!added.has(target)) added.set(target, new Map());
    const types = added.get(target);
    types.set(type, (types.get(type) ?? new Set()).add(listener));
    typesHeard.add(type);
  });
  wrap(owner, "removeEventListener", (call, self, [type, listener]) => {
    call();
    added.get(self ?? globalThis)?.get(type)?.delete(listener);
  });
}

export function installListeners() {
  watchListeners(EventTarget.prototype);
  // The light engine's window has methods of its own.
  if (globalThis.addEventListener !== EventTarget.prototype.addEventListener) watchListeners(globalThis);
}
