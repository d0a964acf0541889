// Keeping the tab on its page: no dialog blocks it, no link or window leads away, no service worker answers for us.

import { overhear, RealPromise, wrap } from "./natives.js";
import { matches } from "./tree.js";

const MOST_DIALOGS = 50;
export const LEAVING = ["beforeunload", "pagehide", "visibilitychange", "unload"];

const realDialogs = Object.fromEntries(["alert", "confirm", "prompt", "print"].map((name) => [name, globalThis[name]]));
const opened = [];
let dialogs = 0;

/** The URLs that the page has tried to open since the last call. */
export function takeOpened() {
  dialogs = 0;
  return opened.splice(0);
}

function noteOpened(url) {
  if (url && URL.canParse(url, document.baseURI)) opened.push(new URL(url, document.baseURI).href);
}

const bare = (url) => url.split("#")[0];

/** Whether following the link keeps this document. */
export function staysHere({ href }) {
  return typeof href !== "string" || href.startsWith("javascript:") ||
    href.includes("#") && bare(href) === bare(location.href);
}

/** Until the returned function is called, a link that the page's own handlers let through is noted, not followed. */
export function catchLinks() {
  const stop = new AbortController();
  const catching = (selector) => (event) => {
    const link = event.composedPath().find((node) => node instanceof Element && matches(node, selector));
    if (!link || event.defaultPrevented || staysHere(link)) return;
    event.preventDefault();
    noteOpened(link.href);
  };
  overhear(globalThis, "click", catching("a[href], area[href]"), { signal: stop.signal });
  // A handler may keep the click from bubbling. The crawler then still catches a navigation, but not a new window.
  overhear(globalThis, "click", catching("a[href][target=_blank]"), { signal: stop.signal, capture: true });
  return () => stop.abort();
}

function dialog(answer) {
  return () => {
    if (++dialogs > MOST_DIALOGS) throw new Error("statewarc: the page keeps asking");
    return answer;
  };
}

/** Stands in for a pop-up, whose opener may only later tell it where to go. */
function windowStandIn() {
  const address = Object.defineProperty({ assign: noteOpened, replace: noteOpened }, "href", { set: noteOpened });
  const ignore = () => {};
  const standIn = { closed: false, close: ignore, focus: ignore, blur: ignore, print: ignore, postMessage: ignore };
  standIn.document = document.implementation.createHTMLDocument();
  return Object.defineProperty(standIn, "location", { get: () => address, set: noteOpened });
}

const stopIfTrusted = (event) => event.isTrusted && event.stopImmediatePropagation();

/** A restore is not a reader leaving. The page hears these events only from the `unload` action. */
const hush = (type) => overhear(globalThis, type, stopIfTrusted, true);

/** Only for a page that listens, since any listener costs each load a round trip between the browser's processes. */
export const hushBeforeUnload = () => hush("beforeunload");

/** The window calls listeners in the order that they were added, so the page's handler must be added anew. */
export function hushBeforeUnloadHandler() {
  const handler = globalThis.onbeforeunload;
  if (!handler) return;
  globalThis.onbeforeunload = null;
  hushBeforeUnload();
  globalThis.onbeforeunload = handler;
}

/** A person is using the page, and can answer for themselves. */
export const liftGuards = () => Object.assign(globalThis, realDialogs);

export function installGuards() {
  Object.assign(globalThis, { alert: dialog(), print: dialog(), confirm: dialog(false), prompt: dialog(null) });
  globalThis.open = (url) => (noteOpened(url), windowStandIn());
  wrap(globalThis.ServiceWorkerContainer?.prototype, "register", (_call, _self, [script]) => {
    fetch(script).catch(() => {});
    return new RealPromise(() => {});
  });
  for (const type of LEAVING) if (type !== "beforeunload") hush(type);
}
