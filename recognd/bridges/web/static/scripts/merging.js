// Making two people one.

import { post } from "./api.js";
import { attributeBadges } from "./attributes.js";
import { openDialog, personField } from "./dialogs.js";
import { fill, h, named, toast } from "./dom.js";
import { face } from "./faces.js";
import { count } from "./words.js";

const portrait = ({ person, name }) => face(`people/${person}/portrait`, name);

/** `other` is whom to suggest. */
export function askToMerge({ person, name }, other) {
  const { field, input, whom } = personField({ label: "Merge into", value: other?.name, except: person });
  const own = portrait({ person, name });
  const faces = h("div.subject", null, own);
  const outcome = h("div", { role: "status" });
  let latest;

  async function preview() {
    const asked = (latest = whom().then(({ person: into }) => into && post(`people/${person}/merge`, { into, dry_run: true })));
    const remaining = await asked.catch(() => null); // merging reports it
    if (asked !== latest) return;
    fill(faces, own, remaining && portrait(remaining));
    fill(outcome, remaining && [h("p", null, "What remains: ", named(remaining.name), `, with ${count(remaining.photos, "photo")}`), attributeBadges(remaining)]);
  }

  input.addEventListener("input", preview);
  preview();
  openDialog({
    title: ["Merge ", named(name), " into someone else"],
    content: [
      faces,
      h("p.lede", null, "The other person keeps their name, and gets the photos, groups and visits of ", named(name), ". The earlier last day holds. It can be undone on the Audit page."),
      field,
      outcome,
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
