// The browser's own functions, kept from before the page or this agent replaces them.

export const realSetTimeout = setTimeout.bind(globalThis);
export const realClearTimeout = clearTimeout.bind(globalThis);
export const realNow = performance.now.bind(performance);
export const RealPromise = Promise;
export const toJson = JSON.stringify;
const realAnimationFrame = requestAnimationFrame.bind(globalThis);
const realAddListener = EventTarget.prototype.addEventListener;

/** Listen without counting as one of the page's listeners. */
export function overhear(target, type, listener, options) {
  realAddListener.call(target, type, listener, options);
}

/** Replace a method with `wrapper(callOriginal, self, args)`, where the engine has it. */
export function wrap(owner, name, wrapper) {
  if (!owner?.[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) => wrapper(() => Reflect.apply(original, self, args), self, args),
  });
}

/** Hear of each use of a property's getter or setter. */
export function watchAccessor(owner, name, side, notice) {
  const descriptor = Object.getOwnPropertyDescriptor(owner, name);
  wrap(descriptor, side, (call) => {
    const result = call();
    notice(result);
    return result;
  });
  if (descriptor) Object.defineProperty(owner, name, descriptor);
}

const sleepers = [];
const channel = new MessageChannel();
const ring = channel.port2.postMessage.bind(channel.port2);
channel.port1.onmessage = () => sleepers.shift()();

/** Let the tasks that are already queued run. */
export function nextTask() {
  return new RealPromise((resolve) => {
    sleepers.push(resolve);
    ring(0);
  });
}

/** Let the browser draw once, which is when it tells observers and sends scroll and animation events. */
export async function nextFrame() {
  await new RealPromise((resolve) => {
    realAnimationFrame(resolve);
    realSetTimeout(resolve, 100); // A hidden frame is never drawn.
  });
  await nextTask();
}
