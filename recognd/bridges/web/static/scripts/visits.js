// Showing a visit, and correcting its verdict.

import { post } from "./api.js";
import { openDialog, personField } from "./dialogs.js";
import { button, h, named, toast } from "./dom.js";
import { blankFace, face } from "./faces.js";
import { askToUndo } from "./undo.js";
import { capital, count, duration, enrolled, outcome, when } from "./words.js";

export const visitKey = (visit) => [outcome(visit), visit.person, visit.name, visit.present, visit.pictured, visit.corrected, visit.doubt, when(visit.time)];

export function visitRow(visit) {
  return h("li.visit", null, picture(visit), about(visit));
}

export function visitCard(visit) {
  const id = `visit-${visit.visit}`;
  const actions = [
    visit.liveness !== "spoof" && button(visit.name ? "" : "primary", () => askWho(visit, photoOf(visit.visit)), "This is…"),
    visit.corrected ? button("", () => askToUndo(`visits/${visit.visit}`, face(photoOf(visit.visit), "The visitor")), "Undo")
      : visit.name && button("", () => confirmMistake(visit), h("span.clipped", null, "That was not ", named(visit.name))),
  ].filter(Boolean);
  for (const action of actions) action.setAttribute("aria-describedby", id);
  return h("li.card.visitor", null, picture(visit), about(visit, id), h("div.actions", null, actions));
}

export const verdictBadge = (visit) => h(`span.badge.${outcome(visit)}`, null, capital(outcome(visit)));

export const reason = ({ doubt, liveness }) => (doubt || liveness === "spoof") && h("small", null, capital(liveness === "spoof" ? "a picture of a face was held up" : doubt));

export const personLink = ({ person, name }) => h("a", { href: `#people/${person}` }, named(name));

const photoOf = (visit) => `visits/${visit}/photo`;

const picture = ({ visit, pictured }) => (pictured ? face(photoOf(visit)) : blankFace());

function about(visit, id) {
  const label = visit.name ? personLink(visit) : visit.pictured ? "Someone" : "No usable face";
  const stay = visit.present ? h("span.now", null, "here now") : duration(visit.duration);
  return h("div.about", { id },
    h("div.line", null, h("strong", null, label), verdictBadge(visit)),
    h("small", null, `${visit.camera} · ${when(visit.time)} · `, stay), reason(visit));
}

function subject(route, ...explanation) {
  return h("div.subject", null, face(route, "The visitor"), h("p", null, ...explanation));
}

/** Ask for a name, and enrol. */
export function askName({ photoRoute, enrolRoute, explanation, value }) {
  const { field, whom } = personField({ value });
  openDialog({
    title: "Who is this?",
    content: [subject(photoRoute, explanation, " Give a new name, or that of someone who is enrolled already."), field],
    action: "Enrol",
    submit: async ({ force, namesake }) => {
      const reply = await post(enrolRoute, { ...(await whom(namesake)), force });
      toast(enrolled(reply));
      if (reply.other_visits) return () => offerOthers(reply);
    },
  });
}

function offerOthers({ visitor, other_visits, person, name }) {
  openDialog({
    title: ["Was it ", named(name), " each time?"],
    content: subject(`strangers/${visitor}/photo`, `This face came on ${count(other_visits, "other visit")}, which can get the name too.`),
    action: "Name them too",
    submit: async () => toast(enrolled(await post(`strangers/${visitor}/enroll`, { person }))),
  });
}

export function askWho({ visit, name }, photoRoute) {
  askName({ photoRoute, enrolRoute: `visits/${visit}/enroll`, explanation: "The best pictures of this visit are enrolled.", value: name });
}

function confirmMistake({ visit, person, name }) {
  openDialog({
    title: ["That was not ", named(name), "?"],
    content: subject(photoOf(visit), "This face is stored as a counter-example, so that it no longer matches ", named(name), "."),
    action: "Correct it",
    submit: async () => toast("That face no longer matches ", named((await post(`visits/${visit}/reject`, { person })).name)),
  });
}
