// A camera's picture, with a box round each face. It asks for frames only while it can be seen.

import { get, jpegOf } from "./api.js";
import { fill, h, icon, setText } from "./dom.js";
import { capital, outcome, who } from "./words.js";

const FRAME_MS = 125;
const RETRY_MS = 1000;
const MAX_WIDTH = 1280;

/** `onFaces` is told the faces in each frame, or null if there is no picture. `overlay` lies on it. */
export function viewfinder(camera, signal, onFaces = () => {}, overlay = null) {
  const canvas = h("canvas", { role: "img", "aria-label": `Picture from ${camera}` });
  const boxes = h("div.boxes");
  const reason = h("p", null, "Connecting…");
  const stage = h("div.stage", null, canvas, boxes, overlay);
  const element = h("div.viewfinder.blank", null, stage, h("div.no-picture", null, icon("camera"), reason));
  let onScreen = false;
  let running = false;

  async function showFrame() {
    const width = Math.min(Math.round(element.clientWidth * devicePixelRatio) || 1, MAX_WIDTH);
    const preview = await get(`cameras/${encodeURIComponent(camera)}/preview`, { width }, { signal });
    const picture = await createImageBitmap(jpegOf(preview.jpeg));
    Object.assign(canvas, { width: picture.width, height: picture.height });
    canvas.getContext("2d").drawImage(picture, 0, 0);
    picture.close();
    element.style.setProperty("--shape", preview.width / preview.height);
    fill(boxes, preview.faces.map((face) => box(face, preview)));
    return preview.faces;
  }

  async function run() {
    if (running) return;
    running = true;
    while (onScreen && !document.hidden && !signal.aborted) {
      const started = performance.now();
      const faces = await showFrame().catch(() => null);
      element.classList.toggle("blank", !faces);
      if (!faces) setText(reason, "No picture");
      onFaces(faces);
      const pause = (faces ? FRAME_MS : RETRY_MS) - (performance.now() - started);
      await new Promise((resume) => setTimeout(resume, pause));
    }
    running = false;
  }

  const observer = new IntersectionObserver((entries) => {
    onScreen = entries.at(-1).isIntersecting;
    run();
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
  document.addEventListener("visibilitychange", run, { signal });
  return element;
}

function box(face, frame) {
  const [x, y, width, height] = face.box;
  const onlySkipped = face.skipped && outcome(face) === "unsure";
  const element = h(`div.box.${onlySkipped ? "skipped" : outcome(face)}`, null,
    !onlySkipped && h("bdi.tag", null, who(face)),
    face.flaw && !face.name && h("span.tag.reason", null, capital(face.flaw)));
  const percent = (value, whole) => `${(100 * value) / whole}%`;
  Object.assign(element.style, {
    left: percent(x, frame.width),
    top: percent(y, frame.height),
    width: percent(width, frame.width),
    height: percent(height, frame.height),
  });
  // Labels turn inwards at the picture's edges.
  element.classList.toggle("at-top", y < frame.height * 0.1);
  element.classList.toggle("at-bottom", y + height > frame.height * 0.9);
  element.classList.toggle("at-right", x > frame.width * 0.7);
  return element;
}
