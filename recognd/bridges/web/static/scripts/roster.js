// Making the gallery match a list: choosing its files, seeing what it would do, and doing that.

import { send } from "./api.js";
import { openDialog } from "./dialogs.js";
import { fill, h, named, toast } from "./dom.js";
import { count } from "./words.js";

const MOST_LINES = 200;

export function askForRoster() {
  const list = h("input", { type: "file", required: true, accept: ".csv,.tsv,.txt" });
  const photos = h("input", { type: "file", multiple: true, accept: "image/*,.heic,.heif" });
  const removeMissing = h("input", { type: "checkbox" });
  const request = (options, signal) => {
    const body = new FormData();
    for (const file of [...list.files, ...photos.files]) body.append("file", file);
    return send("POST", "roster", { remove_missing: removeMissing.checked, ...options }, { body, signal });
  };
  openDialog({
    title: "Load a roster",
    content: [
      h("p.lede", null, "A CSV file with the columns external_id and name, and optionally groups, valid_until, consent and photo. Name each photo after its person’s id."),
      h("label.field", null, "List", list),
      h("label.field", null, "Photos", photos),
      h("label.check", null, removeMissing, "Remove those with an external id who are not on the list"),
    ],
    action: "Check it",
    prepare: (signal) => request({ dry_run: true }, signal),
    submit: async ({ prepared }) => () => showPlan(prepared, request),
  });
}

function showPlan(plan, request, force = false) {
  const { lines, problems, unchanged, missing, ignored, drastic } = plan;
  const tally = (action) => lines.filter((line) => line.action === action).length;
  const row = (title, text) => h("li.member", null, h("div", null, h("strong", null, title), h("small", null, named(text))));
  const rows = problems.length
    ? problems.map(({ row: number, error }) => row(`Row ${number}`, error.replace(/[;,] (if it is (not|them), |sort them, or )use --force$/, "")))
    : lines.map(({ action, external_id, name, summary }) => row([`${action[0].toUpperCase()}${action.slice(1)} `, named(name), " (", named(external_id), ")"], summary));
  const forceable = problems.length > 0 && problems.every(({ error }) => error.endsWith("--force"));
  const isStuck = problems.length ? !forceable : !lines.length;
  const sure = h("input", { type: "checkbox", required: true });
  const dialog = openDialog({
    title: problems.length ? `${count(problems.length, "row")} to mend` : "What it will do",
    content: [
      h("p", null, problems.length ? "Nothing has been changed." : `${tally("add")} to add, ${tally("change")} to change, ${tally("remove")} to remove; ${unchanged} unchanged.`),
      rows.length > 0 && fill(h("ul.card.rows.history.plan", { tabindex: 0 }), rows.slice(0, MOST_LINES), rows.length > MOST_LINES && h("li", null, `And ${rows.length - MOST_LINES} more`)),
      missing > 0 && h("p.lede", null, `${missing} not on the list, and kept.`),
      ignored.length > 0 && h("p.lede", null, "Columns that are not used: ", named(ignored.join(", "))),
      drastic && !problems.length && h("label.check", null, sure, `The list is much shorter than the gallery. Remove ${count(tally("remove"), "person", "people")}`),
    ],
    action: isStuck ? "Close" : forceable ? "Use these photos anyway" : "Apply",
    danger: drastic && !problems.length,
    submit: async () => {
      if (isStuck) return;
      const outcome = await request({ force: force || forceable, dry_run: forceable, confirmed: drastic });
      if (forceable) return () => showPlan(outcome, request, true);
      toast("Applied. It can be undone on the Audit page.");
    },
  });
  dialog.classList.add("wide");
}
