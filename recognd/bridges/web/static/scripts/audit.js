// The Audit page: who changed the gallery, newest first, with a way to undo each change.

import { get } from "./api.js";
import { backupSection } from "./backups.js";
import { button, emptyState, h, heading, named } from "./dom.js";
import { Filters, zone } from "./filters.js";
import { personFilter } from "./history.js";
import { keyedList } from "./lists.js";
import { onGalleryChange } from "./overview.js";
import { csvButton, pagedList } from "./pages.js";
import { askToUndo } from "./undo.js";
import { capital, when } from "./words.js";

const FINAL = ["forgotten", "restored"];

export function auditPage(signal, address) {
  const filters = new Filters("audit", address, () => restart());
  const list = h("ol.rows.history.changes", { "aria-label": "Changes" });
  const nothing = emptyState("list", "No changes", h("p", null, "Whatever changes a person, a photo or a verdict is listed here."));
  const show = keyedList(list, (row) => row, changeRow, { identity: ({ change }) => change });

  async function fetchPage(paging) {
    const { changes, next } = await get("audit", { ...filters.query(), ...paging });
    return { rows: changes, next, note: "Who changed the gallery, and when" };
  }

  const { summary, pager, load, restart } = pagedList(fetchPage, show, nothing);
  onGalleryChange(load, () => {}, signal);
  return [
    h("header.title", null, h("div", null, heading("Audit"), summary),
      csvButton(() => [`changes${filters.period}.csv`, "audit.csv", { ...filters.query(), zone }])),
    h("div.filters", null, filters.periodFields(), personFilter(filters, signal)),
    h("div.card.past", null, list), nothing, pager, backupSection(),
  ];
}

function changeRow({ change, time, actor, via, action, undoes, summary, person, others }) {
  const id = `change-${change}`;
  const undo = !FINAL.includes(action) && (person || others.length > 0) && button("quiet", () => askToUndo(`audit/${change}`), "Undo");
  if (undo) undo.setAttribute("aria-describedby", id);
  return h("li.member", null,
    h("div", { id },
      h("strong", null, named(person ? summary : capital(summary))),
      h("small", null, `${change} · ${undoes ? `undid ${undoes}` : action} · ${when(time)} · by `, named(actor), via !== "recognd" && ` (${via})`)),
    undo);
}
