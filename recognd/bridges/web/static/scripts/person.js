// One person's page: their photos and attributes, and all that can be done to them.

import { download, get, getAll, post, send } from "./api.js";
import { askForAttributes, attributeBadges } from "./attributes.js";
import { openCapture } from "./capture.js";
import { nameField, openDialog } from "./dialogs.js";
import { button, emptyState, fill, h, heading, icon, named, setText, toast } from "./dom.js";
import { face } from "./faces.js";
import { askToMerge } from "./merging.js";
import { isNewcomer, newcomer, noteNewcomer } from "./newcomers.js";
import { onGalleryChange, onOverview, overview, refresh } from "./overview.js";
import { photoSection } from "./photos.js";
import { dropUploads, uploader, uploadsFor } from "./uploads.js";
import { count } from "./words.js";

/** `id` is a person's, or a newcomer's key. */
export function personPage(signal, id) {
  const uploads = uploadsFor(isNewcomer(id) ? { ...newcomer(id), key: id } : { person: id });
  const { subject } = uploads;
  let entry = null;
  const title = heading(subject.name ? named(subject.name) : "Person");
  const summary = h("p.lede", null, "Loading…");
  const attributes = h("div");
  const actions = h("div.actions", { hidden: true },
    button("", () => (location.hash = `#history/person=${entry.person}`), "Visits"),
    button("", () => (location.hash = `#audit/person=${entry.person}`), "Changes"),
    button("", () => download("person.zip", `people/${entry.person}/export`).catch(({ message }) => toast(message)), "Export"),
    button("", () => askForAttributes(entry), "Edit"),
    button("", () => askNewName(entry), "Rename"),
    button("", () => askToMerge(entry), "Merge"),
    button("wary", () => confirmForget(entry), "Forget"));
  const own = photoSection("Photos", null);
  const mistaken = photoSection("Not this person", "These faces were once given this name by mistake. They are kept so that it does not happen again.");
  const useCamera = button("", () => openCapture(entry ?? subject, adopt), icon("camera"), "Use a camera");
  const body = h("div", { hidden: true }, uploader(uploads, adopt, useCamera, signal), own.element, mistaken.element);
  const gone = subject.person
    ? emptyState("person", "This person is not enrolled", h("p", null, "They may have been forgotten or removed, or merged into someone else."))
    : emptyState("person", "Nobody is being added here", h("p", null, "To add someone, start from ", h("a", { href: "#people" }, "People"), "."));
  gone.hidden = true;

  function adopt(reply) {
    subject.person = reply.person;
    if (subject.key) noteNewcomer(subject, subject.key);
    if (isNewcomer(id) && !signal.aborted) {
      id = reply.person;
      history.replaceState(null, "", `#people/${id}`);
      load().catch(showFailure);
    }
    refresh();
  }

  async function load() {
    const { person } = subject;
    const found = person && (await get(`people/${encodeURIComponent(person)}`).catch(unlessAbsent));
    const photos = found ? await getAll(`people/${person}/photos`, "photos") : [];
    if (person !== subject.person) return;
    entry = found;
    const name = person ? entry?.name : subject.name;
    fill(title, name ? named(name) : "Person");
    fill(attributes, entry && attributeBadges(entry));
    setText(summary, entry ? count(entry.photos, "photo") : name ? "Not enrolled until a photo is accepted" : "");
    own.show(photos.filter((photo) => !photo.impostor));
    mistaken.show(photos.filter((photo) => photo.impostor));
    actions.hidden = !entry;
    body.hidden = !name;
    gone.hidden = Boolean(name);
  }

  const showFailure = (refusal) => setText(summary, refusal.message);
  onGalleryChange(load, showFailure, signal);
  onOverview(({ status }) => (useCamera.hidden = !Object.keys(status.cameras).length), signal);

  return [
    h("a.back", { href: "#people" }, icon("back"), "All people"),
    h("header.title", null, h("div", null, title, summary, attributes), actions),
    body, gone,
  ];
}

function unlessAbsent(refusal) {
  if (refusal.code !== "not_found" && refusal.status !== 400) throw refusal;
}

function askNewName({ person, name }) {
  const { field, input } = nameField(name);
  openDialog({
    title: ["Rename ", named(name)],
    content: field,
    action: "Rename",
    anyway: "Give them both this name",
    submit: async ({ force }) => toast("Renamed to ", named((await post(`people/${person}/rename`, { new: input.value, namesake: force })).name)),
  });
}

function confirmForget({ person, name }) {
  openDialog({
    title: ["Forget ", named(name), "?"],
    content: h("div.subject", null, face(`people/${person}/portrait`),
      h("p", null, `Their name, photos and visits are erased from ${overview.status.fleet ? "every device in the fleet" : "this device"}, and they become a stranger. This cannot be undone.`)),
    action: "Forget",
    danger: true,
    submit: async () => {
      toast("Forgot ", named((await send("DELETE", `people/${person}`)).name));
      dropUploads(person);
      location.replace("#people");
    },
  });
}
