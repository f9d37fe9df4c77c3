// A person's stored photos, and removing them.

import { send } from "./api.js";
import { openDialog } from "./dialogs.js";
import { button, h, icon, toast } from "./dom.js";
import { face } from "./faces.js";
import { keyedList } from "./lists.js";
import { count, day } from "./words.js";

export function photoSection(title, explanation) {
  const list = h("ul.photos");
  const element = h("section.group", { "aria-label": title }, h("h2", null, title), explanation && h("p.lede", null, explanation), list);
  const showList = keyedList(list, ({ photo }) => photo, tile);
  let shown = [];

  function tile(entry) {
    const remove = button("quiet", () => confirmRemoval(entry, shown), icon("bin"));
    const added = day(entry.added);
    remove.ariaLabel = remove.title = "Remove this photo";
    return h("li.card", null, face(`photos/${entry.photo}`, `Photo added ${added}`), h("div.line", null, h("small", null, added), remove));
  }

  function show(photos) {
    showList((shown = photos));
    element.hidden = !photos.length;
  }
  return { element, show };
}

function confirmRemoval({ photo, impostor, added }, all) {
  const effect = impostor ? "This face may be given this person’s name again." : "It is no longer used to recognise this person, and is erased in a week.";
  const batch = all.filter((each) => each.added === added).length;
  const offered = batch > 1 && (impostor || batch < all.length);
  const together = h("input", { type: "checkbox", checked: offered && impostor });
  openDialog({
    title: "Remove this photo?",
    content: [
      h("div.subject", null, face(`photos/${photo}`, "The photo"), h("p", null, effect)),
      offered && h("label.check", null, together, `Remove all ${batch} that were added together`),
    ],
    action: "Remove",
    danger: true,
    submit: async () => {
      await send("DELETE", `photos/${photo}`, { together: together.checked });
      toast(together.checked ? `${count(batch, "photo")} removed` : "Photo removed");
    },
  });
}
