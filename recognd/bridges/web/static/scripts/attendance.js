// The Attendance page: a chart of who was in on which day.

import { get, getAll } from "./api.js";
import { button, emptyState, fill, h, heading, icon, named, setText } from "./dom.js";
import { Filters, zone } from "./filters.js";
import { period } from "./fleet.js";
import { withoutHistory } from "./history.js";
import { onChange, overview } from "./overview.js";
import { csvButton } from "./pages.js";
import { count, day, distinctNames, isoDay, startOf } from "./words.js";

const PEOPLE_AT_ONCE = 100;
const MOST_DAYS = 93;

export function attendancePage(signal, address) {
  const absent = withoutHistory("Attendance");
  if (absent) return absent;
  const filters = new Filters("attendance", address, () => load().catch(() => {}), "This month");
  const group = filters.select("Group", "group", "Everyone");
  const summary = h("p.lede", { role: "status" }, "Loading…");
  const notices = h("div");
  const chart = h("div.card.chart", { tabindex: 0, role: "region", "aria-label": "Who was in on which day", hidden: true });
  const nothing = emptyState("calendar", "Nobody to show", h("p", null, "Nobody is enrolled who matches these filters."));
  const more = button("more", () => draw((limit += PEOPLE_AT_ONCE)), "Show more");
  let [limit, people, days, latest] = [PEOPLE_AT_ONCE, [], []];
  nothing.hidden = more.hidden = true;

  const route = () => (filters.get("device") ? "fleet/attendance" : "attendance");

  function query() {
    const { since, until, group } = filters.query();
    return { since, until, group, zone };
  }

  async function fetchAll() {
    const pages = [await get(route(), query())];
    while (pages.at(-1).next) pages.push(await get(route(), { ...query(), after: pages.at(-1).next }));
    return { rows: pages.flatMap((page) => page.days), kept: pages[0].kept_days, everyone: await getAll("people", "people") };
  }

  async function load() {
    const request = (latest = fetchAll());
    const [{ value, reason }] = await Promise.allSettled([request]);
    if (request !== latest) return;
    const { rows, kept, everyone } = value ?? { rows: [], everyone: [] };
    if (value) group.offer([...new Set(everyone.flatMap(({ groups }) => groups))].sort().map((name) => [name, name]));
    const wanted = filters.get("group")?.toLowerCase();
    const [all, byPerson] = [daysFrom(filters.get("from") ?? rows[0]?.day, filters.get("to")), Map.groupBy(rows, ({ person }) => person)];
    const listed = everyone.filter(({ person, groups }) => byPerson.has(person) || !wanted || groups.some((each) => each.toLowerCase() === wanted));
    const elsewhere = [...byPerson.values()].map(([row]) => row).filter((row) => !everyone.some(({ person }) => person === row.person));
    people = distinctNames([...listed, ...elsewhere.map((row) => ({ ...row, name: row.name ?? "Someone" }))]).map(([person, name]) => ({ person, name, rows: byPerson.get(person) ?? [] }));
    days = all.slice(-MOST_DAYS);
    setText(summary, reason?.message ?? `${byPerson.size} of ${count(people.length, "person", "people")} came`);
    fill(notices, [
      typeof kept === "number" && `The history keeps only ${count(kept, "day")}, so earlier ones are missing here.`,
      value && all.length > MOST_DAYS && `The chart has the last ${MOST_DAYS} days, and the download all of them.`,
    ].filter(Boolean).map((text) => h("p.notice", null, icon("clock"), h("span", null, text))));
    nothing.hidden = !value || people.length > 0;
    draw();
    if (reason?.isPassing) throw reason;
  }

  function draw() {
    const device = filters.get("device");
    fill(chart, h("table", null,
      h("thead", null, h("tr", null, h("th", { scope: "col" }, "Person"), days.map(dayHeading), h("th", { scope: "col" }, "Days"))),
      h("tbody", null, people.slice(0, limit).map((person) => personRow(person, days, device)))));
    chart.hidden = !people.length;
    more.hidden = people.length <= limit;
  }

  onChange(({ gallery }) => [gallery, Math.floor(period() / 6), overview.status.fleet?.problem], load, () => {}, signal);
  return [
    h("header.title", null, h("div", null, heading("Attendance"), summary),
      csvButton(() => [`attendance${filters.period}.csv`, `${route()}.csv`, query()])),
    h("div.filters", null, filters.periodFields(), group.field, filters.deviceField()),
    notices, chart, nothing, more,
  ];
}

/** Up to one more than the chart shows, and none that is over a month away. */
function daysFrom(first, last) {
  const today = isoDay(new Date());
  const end = last && last <= isoDay(new Date(startOf(today, 31) * 1000)) ? last : today;
  const earlier = Array.from({ length: MOST_DAYS + 1 }, (_, back) => isoDay(new Date(startOf(end, back - MOST_DAYS) * 1000)));
  return earlier.filter((each) => each >= (first ?? today));
}

const dateOf = (each) => new Date(startOf(each) * 1000);
const kindOf = (each) => (dateOf(each).getDay() % 6 ? "" : ".weekend");

function dayHeading(each) {
  const weekday = dateOf(each).toLocaleDateString([], { weekday: "narrow" });
  return h(`th${kindOf(each)}`, { scope: "col", title: day(startOf(each)), "aria-label": day(startOf(each)) }, h("small", null, weekday), String(dateOf(each).getDate()));
}

function personRow({ person, name, rows }, days, device) {
  const byDay = new Map(rows.map((row) => [row.day, row]));
  const cell = (each) => h(`td${kindOf(each)}`, null, byDay.has(each) && mark(byDay.get(each), device));
  return h("tr", null, h("th", { scope: "row" }, h("a", { href: `#people/${person}` }, named(name))), days.map(cell), h("td", null, String(rows.length)));
}

function mark({ day: each, person, first, last, visits, utc_offsets }, device) {
  const [from, to] = [first, last].map((time, index) => new Date((time + utc_offsets[index]) * 1000).toLocaleTimeString([], { timeStyle: "short", timeZone: "UTC" }));
  const text = `${day(startOf(each))}: ${from} to ${to}, ${count(visits, "visit")}`;
  return h("a.in", { href: `#history/${new URLSearchParams({ day: each, person, ...(device && { device }) })}`, title: text, "aria-label": text });
}
