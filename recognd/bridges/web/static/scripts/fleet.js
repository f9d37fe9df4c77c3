// The Fleet page: every device that shares this gallery, as it was at its last contact.

import { get } from "./api.js";
import { h, heading, named, setText } from "./dom.js";
import { keyedList, release } from "./lists.js";
import { onChange } from "./overview.js";
import { count, when } from "./words.js";

const PERIOD_MS = 10_000;
const SILENT_AFTER = 150; // seconds: it has missed two check-ins

/** A value for `onChange` that has the database asked again every so often. */
export const period = () => Math.floor(Date.now() / PERIOD_MS);

export function fleetPage(signal) {
  const summary = h("p.lede", { role: "status" }, "Loading…");
  const list = h("ul.rows.history", { "aria-label": "Devices" });
  const show = keyedList(list, (row) => row, deviceRow, { identity: ({ device, role }) => `${device}/${role}` });

  async function load() {
    const devices = (await get("fleet/devices")).devices.map(described);
    show(devices);
    setText(summary, `${count(devices.length, "device")}, ${devices.filter(({ state }) => state === "online").length} in touch`);
  }

  function showFailure(refusal) {
    release();
    show([]); // or they would still seem to be in touch
    setText(summary, refusal.message);
  }

  onChange(({ status }) => [period(), status.fleet?.problem], load, showFailure, signal);
  return [h("header.title", null, h("div", null, heading("Fleet"), summary)), h("div.card.past", null, list)];
}

function described({ device, role, access, version, last_contact, silent_for, backlog, behind }) {
  const facts = [
    `Last contact ${when(last_contact)}`,
    `version ${version}`,
    role !== device && `role ${role}`,
    access === "read-only" && access,
    backlog.changes && `${count(backlog.changes, "change")} to send`,
    backlog.visits && `${count(backlog.visits, "visit")} to send`,
    behind && `${count(behind, "person", "people")} to fetch`,
    !(backlog.changes || backlog.visits || behind) && "no backlog",
  ];
  const [state, label] = access === "revoked" ? ["offline", "Revoked"] : silent_for > SILENT_AFTER ? ["stalled", "Silent"] : ["online", "In touch"];
  return { device, role, state, label, facts: facts.filter(Boolean).join(" · ") };
}

function deviceRow({ device, state, label, facts }) {
  return h("li.member", null,
    h("div", null, h("strong", null, h("a", { href: `#history/${new URLSearchParams({ device })}` }, named(device))), h("small", null, facts)),
    h(`span.badge.${state}`, null, label));
}
