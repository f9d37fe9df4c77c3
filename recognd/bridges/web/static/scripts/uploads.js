// Adding photos by dropping or choosing files, with a verdict for each.

import { post, Refusal, send } from "./api.js";
import { button, fill, h, icon, named } from "./dom.js";
import { faceFrom, thumbnail } from "./faces.js";
import { overview, refresh } from "./overview.js";

const SYSTEM_FILE = /^(\.|thumbs\.db$|desktop\.ini$)/i;
const JUDGED_TOGETHER = 32; // MAX_FILES in protocol/faces.py

/** They outlive the page, so that uploads go on, and their verdicts are there on coming back. */
let everyones = [];
let queue = Promise.resolve();

addEventListener("beforeunload", (event) => {
  if (everyones.some(({ verdicts }) => verdicts.querySelector(".busy, .refused button"))) event.preventDefault();
});

/** `subject` is {person}, or a newcomer with a `key`, who gets a `person` with their first photo. */
export function uploadsFor(subject) {
  const isTheirs = ({ subject: { person, key } }) => (person && person === subject.person) || (key && key === subject.key);
  if (!everyones.some(isTheirs)) {
    everyones.push({ subject, verdicts: h("ul.rows.verdicts", { "aria-live": "polite", "aria-label": "Verdicts" }) });
  }
  return everyones.find(isTheirs);
}

/** Stop and let go of one person's, or with no id everyone's. */
export function dropUploads(person) {
  for (const uploads of everyones) uploads.dropped = !person || uploads.subject.person === person;
  everyones = everyones.filter(({ dropped }) => !dropped);
}

/** `alternative` is a button for another way to add photos. */
export function uploader(uploads, onEnrolled, alternative, signal) {
  const { verdicts } = Object.assign(uploads, { onEnrolled });
  const clear = button("quiet", () => verdicts.querySelectorAll("li:not(.busy)").forEach((row) => row.remove()), "Clear this list");
  const input = h("input", { type: "file", multiple: true, accept: "image/*,.heic,.heif", hidden: true });
  const zone = h("div.dropzone", null,
    icon("upload"),
    h("div.about", null,
      h("strong", null, "Drop photos here"),
      h("small", null, "About five work best: facing the camera, on different days and in different light.")),
    h("div.actions", null, button("primary", () => input.click(), "Choose photos"), alternative),
    input);

  function add(files) {
    const photos = [...files].filter(({ name }) => !SYSTEM_FILE.test(name)).map(photoRow);
    verdicts.append(...photos.map(({ row }) => row));
    for (let start = 0; start < photos.length; start += JUDGED_TOGETHER) enrol(photos.slice(start, start + JUDGED_TOGETHER), uploads);
  }

  input.addEventListener("change", () => {
    add([...input.files]);
    input.value = "";
  });
  // The whole window takes the drop, so that a near miss counts.
  addEventListener("dragover", () => zone.classList.add("ready"), { signal });
  addEventListener("dragleave", () => zone.classList.remove("ready"), { signal });
  addEventListener("drop", (event) => {
    zone.classList.remove("ready");
    add(event.dataTransfer.files);
  }, { signal });
  return h("section.card.uploader", { "aria-label": "Add photos" }, zone, verdicts, h("footer", null, clear));
}

function photoRow(file) {
  const row = h("li", { tabindex: -1 });
  const picture = thumbnail(file);

  function show(state, mark, text, remedy) {
    if (row.matches(":focus-within")) row.focus();
    row.className = state;
    fill(row, mark, picture, h("div.about", null, h("strong", null, file.name), h("small", null, text)), remedy);
  }
  return { file, row, show };
}

/** The photos vouch for each other, so a wrong one is found wherever it comes among them. */
function enrol(photos, uploads, { face, force, namesake } = {}) {
  const refuse = (photo, refusal) => {
    const retry = (more) => enrol([photo], uploads, { face, force, ...more });
    photo.show("refused", icon("warning"), refusal.message, remedyFor(refusal, retry));
  };
  for (const photo of photos) photo.show("busy", h("span.spinner"), "Checking…");
  queue = queue.then(async () => {
    const cropped = new Map();
    for (const photo of photos) {
      if (uploads.dropped) return;
      await faceIn(photo.file, face).then((faces) => cropped.set(photo, faces), (refusal) => refuse(photo, refusal));
    }
    if (uploads.dropped || !cropped.size) return;
    try {
      const outcomes = await post("faces/enroll", { ...(await whom(uploads.subject, namesake)), files: [...cropped.values()], force });
      [...cropped.keys()].forEach((photo, index) => {
        const outcome = outcomes.files[index];
        if (outcome.error) return refuse(photo, new Refusal(422, outcome));
        const other = h("a", { href: `#people/${outcome.person}` }, "Enrolled as another ", named(outcome.name));
        photo.show("accepted", icon("check"), namesake ? other : outcome.added ? "Enrolled" : "Already enrolled");
        if (namesake) refresh();
        else uploads.onEnrolled(outcome);
      });
    } catch (refusal) {
      for (const photo of cropped.keys()) refuse(photo, refusal);
    }
  });
}

async function whom({ person, name, namesake }, isAnother) {
  if (isAnother) return { name: name ?? (await send("GET", `people/${person}`)).name, namesake: true };
  return person ? { person } : { name, namesake };
}

async function faceIn(file, face) {
  if (file.type.startsWith("video/")) throw new Error("Videos are enrolled with “recognd enroll”");
  if (file.size > overview.upload_limit) throw new Error(`Larger than ${overview.upload_limit / 1e6} MB`);
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("This cannot be read. If it is a folder, drop the photos in it");
  });
  return send("POST", "faces", { face }, { body: file });
}

function remedyFor({ forceable, mayBeNamesake, isPassing, faces }, retry) {
  if (forceable) {
    return h("div.actions", null,
      mayBeNamesake && button("", () => retry({ namesake: true }), "Someone else with this name"),
      button("", () => retry({ force: true }), "Enrol anyway"));
  }
  if (!faces) return isPassing && button("", () => retry(), "Try again");
  return h("div.choices", { role: "group", "aria-label": "Which face?" },
    h("small", null, "Which one?"),
    faces.map((jpeg, index) => {
      const choice = button("choice", () => retry({ face: index + 1 }), faceFrom(jpeg));
      choice.ariaLabel = choice.title = `Face ${index + 1} from the left`;
      return choice;
    }));
}
