// Pictures of faces. They are fetched with the login and drawn on a canvas, so none has an address.

import { getBlob, jpegOf } from "./api.js";
import { h, icon } from "./dom.js";

const SIDE = 240;
const MARGIN = 0.12; // stored photos leave more room round a face than a thumbnail needs
const AT_ONCE = 3; // leaves the browser connections for previews and for what the user does

const waiting = [];
let loading = 0;

/** A face that is fetched once it is scrolled near. Without a label it is decoration. */
export function face(route, label) {
  const frame = blankFace(label);
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    waiting.push(async () => frame.isConnected && draw(frame, await getBlob(route)));
    loadNext();
  }, { rootMargin: "200px" });
  observer.observe(frame);
  return frame;
}

export function faceFrom(base64) {
  const frame = blankFace();
  draw(frame, jpegOf(base64));
  return frame;
}

/** A small copy of a file that the user has chosen. The outline stays if the browser cannot show it. */
export function thumbnail(file) {
  const frame = blankFace();
  waiting.push(async () => draw(frame, file, 0));
  loadNext();
  return frame;
}

export function blankFace(label) {
  return h("span.face", { role: label && "img", "aria-label": label }, icon("person"));
}

async function loadNext() {
  if (loading >= AT_ONCE || !waiting.length) return;
  loading += 1;
  await waiting.shift()().catch(() => {}); // the outline stays
  loading -= 1;
  loadNext();
}

async function draw(frame, jpeg, margin = MARGIN) {
  const picture = await createImageBitmap(jpeg);
  const canvas = h("canvas", { width: SIDE, height: SIDE });
  const side = Math.min(picture.width, picture.height) * (1 - 2 * margin);
  canvas.getContext("2d").drawImage(picture, (picture.width - side) / 2, (picture.height - side) / 2, side, side, 0, 0, SIDE, SIDE);
  picture.close();
  frame.replaceChildren(canvas);
}
