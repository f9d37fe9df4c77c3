// Guided enrolment from a camera: first a good position, then a few poses.

import { post } from "./api.js";
import { openDialog } from "./dialogs.js";
import { fill, h, named, setText, toast } from "./dom.js";
import { overview } from "./overview.js";
import { viewfinder } from "./viewfinder.js";
import { capital, enrolled } from "./words.js";

const CAPTURE_MS = 7500; // CAPTURE_SECONDS in api/enrolment.py
const POSES = [
  "Look straight at the camera",
  "Turn a little to the left",
  "Turn a little to the right",
  "Lift your chin a little",
  "Look at the camera and smile",
];
const ADVICE = {
  "too small": "Come closer",
  "cut off": "Move to the middle of the picture",
  "turned away": "Face the camera",
  "too dark": "Find more light",
  "washed out": "Move out of the glare",
  blurred: "Hold still",
};

/** `subject` is {person, name}, with no `person` for someone new. */
export function openCapture({ person, name, namesake: isNamesake }, onEnrolled) {
  const { cameras } = overview.status;
  const isOnline = (camera) => cameras[camera].state === "online";
  const names = Object.keys(cameras).sort((a, b) => isOnline(b) - isOnline(a));
  const select = h("select", { onchange: watch }, names.map((camera) => h("option", { value: camera }, camera)));
  const view = h("div");
  const prompt = h("p.prompt", { role: "status" }, "Connecting…");
  const steps = POSES.map(() => h("span"));
  let watching, pose;

  function watch() {
    watching?.abort();
    watching = new AbortController();
    fill(view, viewfinder(select.value, watching.signal, (faces) => pose === undefined && setText(prompt, advice(faces))));
  }

  function showPose(index) {
    pose = index;
    select.disabled = pose !== undefined;
    steps.forEach((step, each) => step.classList.toggle("reached", each <= pose));
    if (select.disabled) setText(prompt, POSES[pose] ?? "Choosing the best pictures…");
  }

  async function prepare(signal) {
    showPose(0);
    const timer = setInterval(() => showPose(pose + 1), CAPTURE_MS / POSES.length);
    try {
      return await post(`cameras/${encodeURIComponent(select.value)}/capture`, {}, { signal });
    } finally {
      clearInterval(timer);
      showPose(undefined);
    }
  }

  async function submit({ force, namesake, prepared }) {
    const reply = await post("photos", { ...prepared, person: namesake ? null : person, name, force, namesake: namesake || isNamesake });
    toast(enrolled(reply));
    if (namesake) location.hash = `#people/${reply.person}`;
    else onEnrolled(reply);
  }

  watch();
  const dialog = openDialog({
    title: ["Enrol ", named(name), " from a camera"],
    content: [names.length > 1 && h("label.field", null, "Camera", select), view, h("div.steps", null, steps), prompt],
    action: "Start",
    prepare,
    submit,
  });
  dialog.classList.add("wide");
  dialog.addEventListener("close", () => watching.abort());
}

function advice(faces) {
  if (!faces) return "This camera has no picture";
  if (!faces.length) return "Step in front of the camera";
  if (faces.length > 1) return "Only one person should be in view";
  const [{ flaw }] = faces;
  return flaw ? (ADVICE[flaw] ?? capital(flaw)) : "That looks good. Press Start and follow the prompts";
}
