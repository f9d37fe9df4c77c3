// Making two people one.

import { post } from "./api.js";
import { openDialog, personField } from "./dialogs.js";
import { h, named, toast } from "./dom.js";
import { face } from "./faces.js";

/** `other` is whom to suggest. */
export function askToMerge({ person, name }, other) {
  const { field, whom } = personField({ label: "Merge into", value: other?.name, except: person });
  const faces = [{ person, name }, other].filter(Boolean).map((each) => face(`people/${each.person}/portrait`, each.name));
  openDialog({
    title: ["Merge ", named(name), " into someone else"],
    content: [
      h("div.subject", null, faces),
      h("p.lede", null, "The other person keeps their name, and gets the photos, groups and visits of ", named(name), ". This cannot be undone."),
      field,
    ],
    action: "Merge",
    anyway: "Merge anyway",
    submit: async ({ force }) => {
      const into = (await whom()).person;
      if (!into) throw new Error("Choose someone else who is enrolled");
      const merged = await post(`people/${person}/merge`, { into, force });
      toast(named(name), " is now ", named(merged.name));
      location.replace(`#people/${merged.person}`);
    },
  });
}
