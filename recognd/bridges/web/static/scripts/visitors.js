// The Recent visitors page: strangers who keep coming, and the latest visits.

import { get } from "./api.js";
import { button, emptyState, h, heading, named, setText } from "./dom.js";
import { face } from "./faces.js";
import { keyedList } from "./lists.js";
import { onChange, onOverview } from "./overview.js";
import { askName, visitCard, visitKey } from "./visits.js";
import { count, when } from "./words.js";

const STRANGERS_AT_FIRST = 6;
const MAX_STRANGERS = 1000;

export function visitorsPage(signal) {
  const lede = h("p.lede");
  const list = h("ol.visitors");
  const nobody = emptyState("clock", "No recent visitors",
    h("p", null, "Whoever shows their face to a camera appears here, ready to be named."));
  const show = keyedList(list, visitKey, visitCard, { identity: ({ visit }) => visit });
  onOverview(({ visits, status: { history } }) => {
    const pictured = visits.filter((visit) => visit.pictured);
    show(pictured);
    nobody.hidden = pictured.length > 0;
    setText(lede, history.pictures && history.days
      ? "The history keeps a picture of each visit."
      : "These pictures are held in memory only. None is stored unless you name or correct it.");
  }, signal);
  return [
    h("header.title", null, h("div", null, heading("Recent visitors"), lede)),
    returningStrangers(signal),
    h("section", { "aria-label": "Latest visits" }, h("h2", null, "Latest visits"), list, nobody),
  ];
}

function returningStrangers(signal) {
  const list = h("ol.visitors");
  const show = keyedList(list, (stranger) => [stranger.visits, stranger.name, when(stranger.last)], strangerCard, { identity: ({ visitor }) => visitor });
  const more = button("more", () => load((limit = Math.min(4 * limit, MAX_STRANGERS))), "Show more");
  let limit = STRANGERS_AT_FIRST;

  async function load() {
    const { strangers, next } = await get("strangers", { limit });
    show(strangers);
    more.hidden = !next;
  }

  const state = ({ gallery, status }) => [gallery, status.verdicts, new Date().toDateString()];
  onChange(state, load, () => {}, signal); // a failure shows as an outage
  return h("section.returning", { "aria-label": "Returning strangers" }, h("h2", null, "Returning strangers"), list, more);
}

function strangerCard({ visitor, visits, last, camera, name: likely }) {
  const id = `visitor-${visitor}`;
  const name = () => askName({
    photoRoute: `strangers/${visitor}/photo`,
    enrolRoute: `strangers/${visitor}/enroll`,
    explanation: `Their best pictures are enrolled, and all ${count(visits, "visit")} get the name.`,
    value: likely,
  });
  const actions = [button("primary", name, "This is…"), button("", () => (location.hash = `#history/visitor=${visitor}`), "Their visits")];
  for (const action of actions) action.setAttribute("aria-describedby", id);
  return h("li.card.visitor", null,
    face(`strangers/${visitor}/photo`),
    h("div.about", { id }, h("strong", null, `Seen ${count(visits, "time")}`), likely && h("small", null, "Looks like ", named(likely)), h("small", null, `Last at ${camera} · ${when(last)}`)),
    h("div.actions", null, actions));
}
