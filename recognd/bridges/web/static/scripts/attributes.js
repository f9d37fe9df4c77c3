// A person's external id, groups and last valid day.

import { send } from "./api.js";
import { openDialog, textField } from "./dialogs.js";
import { h, named, toast } from "./dom.js";
import { day, startOf } from "./words.js";

export function attributeBadges({ external_id, groups, valid_until, expired, consent }, { brief } = {}) {
  const lastDay = valid_until && day(startOf(valid_until));
  return h("div.badges", null,
    lastDay && (expired ? h("span.badge.offline", null, brief ? "Expired" : `Expired: valid until ${lastDay}`) : h("span.badge.unsure", null, `Until ${lastDay}`)),
    groups.map((group) => h("bdi.badge", null, group)),
    !brief && external_id && h("span.badge", null, "External id ", named(external_id)),
    !brief && consent && h("span.badge", { title: consent }, "Consent: ", named(consent)));
}

const MAX_GROUPS = 32;
const MAX_TEXT = 200;
const groupsIn = (text) => text.split(",").map((group) => group.trim()).filter(Boolean);
const checkLastDay = (text) => text && text < "2000" && "Write the year in full, such as 2027.";

function checkGroups(text) {
  if (groupsIn(text).length > MAX_GROUPS) return `A person may be in at most ${MAX_GROUPS} groups.`;
  return groupsIn(text).some((group) => [...group].length > MAX_TEXT) && `A group’s name may have at most ${MAX_TEXT} characters.`;
}

export function askForAttributes({ person, name, external_id, groups, valid_until, consent }) {
  const fields = {
    external_id: textField("External id", { value: external_id, maxlength: MAX_TEXT }, "Your own id for them, which events carry."),
    groups: textField("Groups", { value: groups.join(", ") }, "With commas between them. Events carry these too.", checkGroups),
    valid_until: textField("Last valid day", { type: "date", value: valid_until, max: "9999-12-31", dir: null }, "After it, they are not matched.", checkLastDay),
    consent: textField("Consent", { value: consent, maxlength: 1000 }, "On what ground they are enrolled, such as a signed form."),
  };
  const read = (key, text) => (key === "groups" ? groupsIn(text) : text.trim() || null);
  openDialog({
    title: ["Edit ", named(name)],
    content: Object.values(fields).map(({ field }) => field),
    action: "Save",
    submit: async () => {
      // Only what was changed here, so that it undoes nobody else's change.
      const changed = Object.entries(fields).filter(([, { input }]) => input.value !== input.defaultValue);
      const changes = Object.fromEntries(changed.map(([key, { input }]) => [key, read(key, input.value)]));
      await send("PATCH", `people/${person}`, null, { body: JSON.stringify(changes) });
      toast("Saved");
    },
  });
}
