// The History page: who came and when, newest first, a page at a time.

import { download, get, getAll } from "./api.js";
import { button, emptyState, fill, h, heading, icon, setText, toast } from "./dom.js";
import { face } from "./faces.js";
import { period } from "./fleet.js";
import { keyedList } from "./lists.js";
import { onChange, onGalleryChange, overview } from "./overview.js";
import { askWho, personLink, verdictBadge } from "./visits.js";
import { clockTime, count, dayName, duration, startOf } from "./words.js";

const PAGE = 50;
const EVERY_DEVICE = "+"; // which no device may be called

/** The address holds the filters, as in #history/day=2027-01-31&person=ID. */
export function historyPage(signal, address) {
  const filters = new URLSearchParams(address);
  const { days } = overview.status.history;
  if (!days && !overview.status.fleet) {
    return [
      h("header.title", null, heading("History")),
      emptyState("calendar", "No history is kept", h("p", null, "To keep one, set this and run ", h("code", null, "recognd reload"), "."), h("pre", null, "[history]\ndays = 30")),
    ];
  }
  let places = [undefined]; // where each page begins, up to the one that is shown
  let next, latestRequest;
  const summary = h("p.lede", { role: "status" });
  const list = h("ol.rows.history", { "aria-label": "Past visits" });
  const nothing = emptyState("calendar", "No visits", h("p", null, "None that has ended matches these filters."));
  const newer = button("", () => turnTo(places.slice(0, -1)), "Newer");
  const older = button("", () => turnTo([...places, next]), "Older");
  const pager = h("div.pager", { hidden: true }, newer, older);
  const show = keyedList(list, (row) => row, (row) => (row.visit ? visitRow(row) : h("li.day", null, h("h2", null, row.day))), { identity: (row) => row.day ?? `${row.device}/${row.visit}` });
  const showFailure = (refusal) => setText(summary, refusal.message);
  nothing.hidden = true;

  const route = () => (filters.has("device") ? "fleet/history" : "history");

  function query() {
    const { day, person, camera, visitor, device } = Object.fromEntries(filters);
    return { person, camera, visitor, device: device === EVERY_DEVICE ? null : device, since: day && startOf(day), until: day && startOf(day, 1) };
  }

  async function load() {
    const request = (latestRequest = get(route(), { ...query(), newest_first: true, limit: PAGE, after: places.at(-1) }));
    const page = await request;
    if (request !== latestRequest) return;
    next = page.next;
    show(withDays(page.visits));
    const kept = filters.has("device") ? "As uploaded to the fleet, without pictures" : `Visits are kept for ${count(days, "day")}`;
    setText(summary, `${places.length > 1 || next ? `Page ${places.length} · ` : ""}${kept}`);
    nothing.hidden = page.visits.length > 0;
    newer.disabled = places.length === 1;
    older.disabled = !next;
    pager.hidden = newer.disabled && older.disabled;
  }

  async function turnTo(newPlaces) {
    places = newPlaces;
    older.disabled = newer.disabled = true;
    await load().catch(showFailure);
    document.querySelector("h1").focus();
  }

  function filter(key, value) {
    if (value) filters.set(key, value);
    else filters.delete(key);
    history.replaceState(null, "", `#history/${filters}`);
    places = [undefined];
    load().catch(showFailure);
  }

  onChange(({ gallery, status }) => [gallery, status.verdicts, new Date().toDateString(), filters.has("device") && period()], load, showFailure, signal);
  return [
    h("header.title", null, h("div", null, heading("History"), summary),
      button("", () => download(`visits${filters.has("day") ? `-${filters.get("day")}` : ""}.csv`, `${route()}.csv`, query()).catch((refusal) => toast(refusal.message)), icon("download"), "Download CSV")),
    filterBar(filters, filter, signal),
    h("div.card.past", null, list), nothing, pager,
  ];
}

function filterBar(filters, filter, signal) {
  const control = (tag, key, attributes) => h(tag, { ...attributes, onchange: ({ target }) => filter(key, target.value) });
  const [person, camera, device] = ["person", "camera", "device"].map((key) => control("select", key));

  function offer(select, key, choices) {
    const chosen = filters.get(key) ?? "";
    if (!choices.has(chosen)) choices.set(chosen, key === "person" ? "Someone who is not enrolled" : chosen);
    fill(select, [...choices].map(([value, text]) => Object.assign(h("option", null, text), { value })));
    select.value = chosen;
  }

  offer(camera, "camera", new Map([["", "All cameras"], ...Object.keys(overview.status.cameras).map((name) => [name, name])]));
  if (overview.status.fleet) {
    const offerDevices = (devices) => offer(device, "device", new Map([["", "This device"], [EVERY_DEVICE, "The whole fleet"], ...devices.map((each) => [each.device, each.device])]));
    offerDevices([]);
    get("fleet/devices").then(({ devices }) => offerDevices(devices), () => {});
  }
  onGalleryChange(async () => {
    const people = await getAll("people", "people");
    offer(person, "person", new Map([["", "Everyone"], ...people.map((each) => [each.person, each.name])]));
  }, () => {}, signal); // the list of visits says what is wrong
  return h("div.filters", null,
    h("label.field", null, "Day", control("input", "day", { type: "date", value: filters.get("day"), max: "9999-12-31" })),
    h("label.field", null, "Person", person),
    overview.status.fleet && h("label.field", null, "Device", device),
    h("label.field", null, "Camera", camera),
    filters.has("visitor") && h("p.notice", null, icon("person"), h("span", null, "Only one returning stranger’s visits."), h("a", { href: "#history" }, "Show everyone")));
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
    h("div.about", null, h("strong", null, label), h("small", null, `${visit.device ? `${visit.device} · ` : ""}${camera} · ${duration(visit.duration)}`)),
    pictured && !name && visit.liveness !== "spoof" && button("quiet", () => askWho(visit, `history/${visit.visit}/photo`), "This is…"),
    verdictBadge(visit));
}
