// Which events each element listens for: directly, or through a framework that delegates.

import { wrap } from "./natives.js";

const HANDLER_PROPERTIES = `click mousedown mouseup pointerdown pointerup dblclick contextmenu mouseover mouseenter
  pointerover pointerenter change input keydown keyup keypress submit scroll wheel hashchange popstate pagehide unload
  beforeunload visibilitychange`.split(/\s+/).map((type) => [type, `on${type}`]);
const REACT_NAMES = { doubleclick: "dblclick" };

const added = new WeakMap();

/** Every type of event that anything on the page has listened for. */
export const typesHeard = new Set();

function jQueryData(target, keys) {
  const own = keys.find((key) => key.startsWith("jQuery") && target[key]?.events);
  if (own) return target[own];
  return keys.some((key) => key.startsWith("jQuery")) ? globalThis.jQuery?._data?.(target) : null;
}

function readJQuery(data, heard) {
  for (const handlers of Object.values(data?.events ?? {})) {
    for (const { origType, selector } of handlers) {
      if (selector) heard.delegations.push({ type: origType, selector });
      else heard.own.add(origType);
    }
  }
}

/** React, Svelte and Solid listen at the root and keep each element's handlers in properties of the element. */
function readProperties(target, keys, heard) {
  for (const key of keys) {
    if (/^__react(Props|EventHandlers)\$/.test(key)) {
      for (const [name, handler] of Object.entries(target[key] ?? {})) {
        const type = /^on[A-Z]/.test(name) && handler && name.slice(2).replace(/Capture$/, "").toLowerCase();
        if (type) heard.own.add(REACT_NAMES[type] ?? type);
      }
    } else if (/^(__|\$\$)[a-z]+$/.test(key)) heard.own.add(key.slice(2));
  }
}

/**
 * What a target listens for. `own` holds event types; a listener for one of them may also serve the target's
 * descendants, with no way to tell which. `delegations` say which: they hold a type and a CSS selector.
 */
export function listenersOf(target) {
  const heard = { own: new Set(), delegations: [] };
  const keys = Object.keys(target);
  const isReactRoot = keys.some((key) => key.startsWith("_reactListening"));
  const jQuery = jQueryData(target, keys);
  for (const [type, listeners] of added.get(target) ?? []) {
    const isFrameworks = (listener) => listener === jQuery?.handle || isReactRoot && listener.name?.startsWith("bound ");
    if (![...listeners].every(isFrameworks)) heard.own.add(type);
  }
  for (const [type, property] of HANDLER_PROPERTIES) if (target[property]) heard.own.add(type);
  readJQuery(jQuery, heard);
  readProperties(target, keys, heard);
  return heard;
}

function watchListeners(owner) {
  wrap(owner, "addEventListener", (call, self, [type, listener]) => {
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
