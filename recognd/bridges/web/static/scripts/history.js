// The History page: who came and when, newest first, a page at a time.

import { get, getAll } from "./api.js";
import { button, emptyState, h, heading, icon } from "./dom.js";
import { face } from "./faces.js";
import { Filters, zone } from "./filters.js";
import { period } from "./fleet.js";
import { keyedList } from "./lists.js";
import { onChange, onGalleryChange, overview } from "./overview.js";
import { csvButton, pagedList } from "./pages.js";
import { askWho, personLink, reason, verdictBadge } from "./visits.js";
import { clockTime, count, dayName, distinctNames, duration } from "./words.js";

/** What a page shows in place of its own, if there are no visits to show. */
export function withoutHistory(title) {
  return !overview.status.history.days && !overview.status.fleet && [
    h("header.title", null, heading(title)),
    emptyState("calendar", "No history is kept", h("p", null, "To keep one, set this and run ", h("code", null, "recognd reload"), "."), h("pre", null, "[history]\ndays = 30")),
  ];
}

export function historyPage(signal, address) {
  const absent = withoutHistory("History");
  if (absent) return absent;
  const filters = new Filters("history", address, () => restart());
  const list = h("ol.rows.history", { "aria-label": "Past visits" });
  const nothing = emptyState("calendar", "No visits", h("p", null, "None that has ended matches these filters."));
  const show = keyedList(list, (row) => row, (row) => (row.visit ? visitRow(row) : h("li.day", null, h("h2", null, row.day))), { identity: (row) => row.day ?? `${row.device}/${row.visit}` });
  const route = () => (filters.get("device") ? "fleet/history" : "history");

  async function fetchPage(paging) {
    const { visits, next } = await get(route(), { ...filters.query(), ...paging });
    const note = filters.get("device") ? "As uploaded to the fleet, without pictures" : `Visits are kept for ${count(overview.status.history.days, "day")}`;
    return { rows: withDays(visits), next, note };
  }

  const { summary, pager, load, restart } = pagedList(fetchPage, show, nothing);
  onChange(({ gallery, status }) => [gallery, status.verdicts, new Date().toDateString(), filters.get("device") && [period(), status.fleet?.problem]], load, () => {}, signal);
  return [
    h("header.title", null, h("div", null, heading("History"), summary),
      csvButton(() => [`visits${filters.period}.csv`, `${route()}.csv`, { ...filters.query(), zone }])),
    filterBar(filters, signal),
    h("div.card.past", null, list), nothing, pager,
  ];
}

export function personFilter(filters, signal) {
  const { field, offer } = filters.select("Person", "person", "Everyone", () => "Someone who is not enrolled");
  onGalleryChange(async () => offer(distinctNames(await getAll("people", "people"))), () => {}, signal); // the list says what is wrong
  return field;
}

function filterBar(filters, signal) {
  const camera = filters.select("Camera", "camera", "All cameras");
  const cameras = new Set();

  function addCameras(names) {
    for (const name of names) cameras.add(name);
    camera.offer([...cameras].sort().map((name) => [name, name]));
  }

  addCameras(Object.keys(overview.status.cameras));
  get("history/cameras").then((reply) => addCameras(reply.cameras), () => {});
  return h("div.filters", null,
    filters.periodFields(),
    personFilter(filters, signal),
    filters.deviceField((devices) => addCameras(devices.flatMap((device) => device.cameras))),
    camera.field,
    filters.get("visitor") && h("p.notice", null, icon("person"), h("span", null, "Only one returning stranger’s visits."), h("a", { href: "#history" }, "Show everyone")));
}

function withDays(visits) {
  return visits.flatMap((visit, index) => {
    const day = dayName(visit.start);
    return index && dayName(visits[index - 1].start) === day ? [visit] : [{ day }, visit];
  });
}

function visitRow(visit) {
  const { name, visitor, camera, start, pictured } = visit;
  const label = name ? personLink(visit) : visitor ? h("a", { href: `#history/visitor=${visitor}${visit.device ? `&${new URLSearchParams({ device: visit.device })}` : ""}` }, `Visitor ${visitor.slice(0, 6)}`) : "Someone";
  return h("li.visit", null,
    h("time", { datetime: new Date(start * 1000).toISOString() }, clockTime(start)),
    pictured && face(`history/${visit.visit}/photo`),
    h("div.about", null, h("strong", null, label), h("small", null, `${visit.device ? `${visit.device} · ` : ""}${camera} · ${duration(visit.duration)}`), reason(visit)),
    pictured && !name && visit.liveness !== "spoof" && button("quiet", () => askWho(visit, `history/${visit.visit}/photo`), "This is…"),
    verdictBadge(visit));
}
