// A list that the server gives a page at a time, newest first.

import { download } from "./api.js";
import { button, h, icon, setText, toast } from "./dom.js";
import { release } from "./lists.js";

const PAGE = 50;

/**
 * `fetchPage(paging)` gives {rows, next, note}, and `show(rows)` shows them. After a failure
 * nothing is shown, since old rows would pass for the answer. Going back returns to the same page.
 */
export function pagedList(fetchPage, show, nothing) {
  let places = history.state?.places ?? [null]; // where each page begins, up to the one that is shown
  let next, latest;
  const summary = h("p.lede", { role: "status" });
  const turn = (to) => goTo(to()).then(() => document.querySelector("h1").focus());
  const newer = button("", () => turn(() => places.slice(0, -1)), "Newer");
  const older = button("", () => turn(() => [...places, next]), "Older");
  const pager = h("div.pager", { hidden: true }, newer, older);
  nothing.hidden = true;

  async function load(isAskedFor) {
    const request = (latest = fetchPage({ newest_first: true, limit: PAGE, after: places.at(-1) }));
    const [{ value: page, reason }] = await Promise.allSettled([request]);
    if (request !== latest) return;
    if (isAskedFor || reason) release();
    next = page?.next;
    show(page?.rows ?? []);
    setText(summary, reason?.message ?? `${places.length > 1 || next ? `Page ${places.length} · ` : ""}${page.note}`);
    nothing.hidden = !page || page.rows.length > 0;
    newer.disabled = places.length === 1;
    older.disabled = !next;
    pager.hidden = newer.disabled && older.disabled;
    if (reason?.isPassing) throw reason;
  }

  function goTo(newPlaces) {
    history.replaceState({ places: (places = newPlaces) }, "");
    older.disabled = newer.disabled = true;
    return load(true).catch(() => {});
  }

  return { summary, pager, load, restart: () => goTo([null]) };
}

/** `what()` gives a file's name, the route and its query. */
export function csvButton(what) {
  const save = async () => download(...what());
  return button("", () => save().catch(({ message }) => toast(message)), icon("download"), "Download CSV");
}
