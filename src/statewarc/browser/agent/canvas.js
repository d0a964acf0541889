// Which picture each canvas shows, so that the pages of an image viewer are states.

import { wrap } from "./natives.js";

const pictures = new WeakMap();

/** The address of the image last drawn on the canvas. */
export const pictureOn = (canvas) => pictures.get(canvas) ?? "";

export function installCanvas() {
  wrap(globalThis.CanvasRenderingContext2D?.prototype, "drawImage", (call, { canvas }, [image]) => {
    call();
    if (image.src?.startsWith("http")) pictures.set(canvas, image.src);
  });
}
