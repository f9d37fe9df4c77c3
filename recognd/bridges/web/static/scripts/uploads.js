// Adding photos by dropping or choosing files, with a verdict for each.

import { send } from "./api.js";
import { button, fill, h, icon } from "./dom.js";
import { faceFrom, thumbnail } from "./faces.js";
import { overview } from "./overview.js";

const SYSTEM_FILE = /^(\.|thumbs\.db$|desktop\.ini$)/i;

/** They outlive the page, so that uploads go on, and their verdicts are there on coming back. */
let everyones = [];
let queue = Promise.resolve();

/** `subject` is {person}, or {name} for someone new, who gets a `person` with their first photo. */
export function uploadsFor(subject) {
  const isTheirs = ({ subject: { person, name } }) => (person ? person === subject.person : name === subject.name);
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
  const add = (files) => verdicts.append(...[...files].filter(({ name }) => !SYSTEM_FILE.test(name)).map((file) => verdictOn(file, uploads)));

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

function verdictOn(file, uploads) {
  const row = h("li", { tabindex: -1 });
  const picture = thumbnail(file);

  function show(state, mark, text, remedy) {
    if (row.matches(":focus-within")) row.focus();
    row.className = state;
    fill(row, mark, picture, h("div.about", null, h("strong", null, file.name), h("small", null, text)), remedy);
  }

  function attempt(options) {
    show("busy", h("span.spinner"), "Checking…");
    queue = queue.then(() => !uploads.dropped && upload(file, { ...uploads.subject, ...options })).then((reply) => {
      if (!reply) return;
      show("accepted", icon("check"), reply.added ? "Enrolled" : "Already enrolled");
      uploads.onEnrolled(reply);
    }, (refusal) => {
      show("refused", icon("warning"), refusal.message, remedyFor(refusal, (more) => attempt({ ...options, ...more })));
    });
  }

  attempt({});
  return row;
}

async function upload(file, { person, name, ...options }) {
  if (file.type.startsWith("video/")) throw new Error("Videos are enrolled with “recognd enroll”");
  if (file.size > overview.upload_limit) throw new Error(`Larger than ${overview.upload_limit / 1e6} MB`);
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("This cannot be read. If it is a folder, drop the photos in it");
  });
  const [route, query] = person ? [`people/${person}/photos`, options] : ["people", { name, ...options }];
  return send("POST", route, query, { body: file });
}

function remedyFor({ forceable, faces }, retry) {
  if (forceable) return button("", () => retry({ force: true }), "Enrol anyway");
  if (!faces) return button("", () => retry(), "Try again");
  return h("div.choices", { role: "group", "aria-label": "Which face?" },
    h("small", null, "Which one?"),
    faces.map((jpeg, index) => {
      const choice = button("choice", () => retry({ face: index + 1 }), faceFrom(jpeg));
      choice.ariaLabel = choice.title = `Face ${index + 1} from the left`;
      return choice;
    }));
}
