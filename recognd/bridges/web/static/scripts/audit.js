// The Audit page: who changed the gallery, newest first, with a way to undo each change.

import { download, get } from "./api.js";
import { backupSection } from "./backups.js";
import { button, emptyState, h, heading, icon, named, setText, toast } from "./dom.js";
import { keyedList } from "./lists.js";
import { onGalleryChange } from "./overview.js";
import { askToUndo } from "./undo.js";
import { capital, when } from "./words.js";

const PAGE = 50;
const FINAL = ["forgotten", "restored"];

export function auditPage(signal, address) {
  const person = new URLSearchParams(address).get("person");
  let places = [undefined];
  let next;
  const summary = h("p.lede", { role: "status" });
  const list = h("ol.rows.history", { "aria-label": "Changes" });
  const nothing = emptyState("list", "No changes", h("p", null, "Whatever changes a person, a photo or a verdict is listed here."));
  const newer = button("", () => load(places.pop()).catch(showFailure), "Newer");
  const older = button("", () => load(places.push(next)).catch(showFailure), "Older");
  const pager = h("div.pager", { hidden: true }, newer, older);
  const show = keyedList(list, (row) => row, changeRow, { identity: ({ change }) => change });
  const showFailure = (refusal) => setText(summary, refusal.message);
  nothing.hidden = true;

  async function load() {
    const page = await get("audit", { person, newest_first: true, limit: PAGE, after: places.at(-1) });
    next = page.next;
    show(page.changes);
    setText(summary, "Who changed the gallery, and when");
    nothing.hidden = page.changes.length > 0;
    newer.disabled = places.length === 1;
    older.disabled = !next;
    pager.hidden = newer.disabled && older.disabled;
  }

  onGalleryChange(load, showFailure, signal);
  return [
    h("header.title", null, h("div", null, heading("Audit"), summary),
      button("", () => download("changes.csv", "audit.csv", { person }).catch(({ message }) => toast(message)), icon("download"), "Download CSV")),
    h("div.card.past", null, list), nothing, pager, backupSection(),
  ];
}

function changeRow({ change, time, actor, via, action, undoes, summary, person, others }) {
  const id = `change-${change}`;
  const undo = !FINAL.includes(action) && (person || others.length > 0) && button("quiet", () => askToUndo(`audit/${change}`), "Undo");
  if (undo) undo.setAttribute("aria-describedby", id);
  return h("li.member", null,
    h("div", { id },
      h("strong", null, named(capital(summary))),
      h("small", null, `${change} · ${undoes ? `undid ${undoes}` : action} · ${when(time)} · by `, named(actor), via !== "recognd" && ` (${via})`)),
    undo);
}
