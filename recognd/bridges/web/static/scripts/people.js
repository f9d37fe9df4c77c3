// The People page: everyone who is enrolled, a screenful at a time.

import { getAll } from "./api.js";
import { attributeBadges } from "./attributes.js";
import { openDialog, personField } from "./dialogs.js";
import { button, emptyState, h, heading, icon, named, setText } from "./dom.js";
import { face } from "./faces.js";
import { keyedList } from "./lists.js";
import { askToMerge } from "./merging.js";
import { noteNewcomer } from "./newcomers.js";
import { showNotices } from "./notices.js";
import { onGalleryChange } from "./overview.js";
import { askForRoster } from "./roster.js";
import { count, distinctNames, folded } from "./words.js";

const PAGE = 60;
const NOTICES_AT_ONCE = 2;

export function peoplePage(signal) {
  let people = [];
  let limit = history.state?.limit ?? PAGE;
  const summary = h("p.lede", { role: "status" }, "Loading…");
  const query = h("input", { type: "search", "aria-label": "Find a person", placeholder: "Find a person", autocomplete: "off", value: history.state?.search });
  const search = h("div.search", { hidden: true }, icon("search"), query);
  const list = h("ul.people");
  const more = button("more", showMore, "Show more");
  const nobody = emptyState("people", "Nobody is enrolled yet",
    h("p", null, "Add a person from photos or from a camera, or name one of the ", h("a", { href: "#visitors" }, "recent visitors"), "."));
  const showList = keyedList(list, (person) => person, personCard, { identity: ({ person }) => person });
  more.hidden = nobody.hidden = true;

  function show() {
    history.replaceState({ limit, search: query.value }, ""); // for coming back, and not in the address
    const words = query.value.split(/\s+/).map(folded).filter(Boolean);
    const wanted = words.length > 0;
    const found = people.filter(({ name, external_id, groups }) => words.every((word) => [name, external_id ?? "", ...groups].some((text) => folded(text).includes(word))));
    const everyone = count(people.length, "person", "people");
    setText(summary, wanted ? `${found.length} of ${everyone}` : `${everyone} enrolled`);
    showList(found.slice(0, limit));
    more.hidden = found.length <= limit;
    nobody.hidden = people.length > 0;
    search.hidden = !people.length;
  }

  function showMore() {
    limit += PAGE;
    show();
    list.children[limit - PAGE].querySelector("a").focus();
  }

  function add() {
    const { field, input, whom } = personField();
    const namesake = h("input", { type: "checkbox" });
    const choice = h("label.check", { hidden: true }, namesake, "Someone else who is called that");
    input.addEventListener("input", async () => (choice.hidden = await whom().then(({ person }) => !person, () => false)));
    openDialog({
      title: "Add a person",
      content: [h("p", null, "First their name, then photos of them or a few seconds at a camera."), field, choice],
      action: "Continue",
      submit: async () => {
        const subject = await whom(namesake.checked && !choice.hidden);
        if (subject.name === "") throw new Error("A name cannot be empty");
        location.hash = `#people/${subject.person ?? noteNewcomer(subject)}`;
      },
    });
  }

  query.addEventListener("input", () => {
    limit = PAGE;
    show();
  });
  onGalleryChange(async () => {
    people = await getAll("people", "people");
    people = distinctNames(people).map(([, name], index) => ({ ...people[index], name }));
    if (!signal.aborted) show();
  }, (refusal) => setText(summary, refusal.message), signal);

  return [
    h("header.title", null,
      h("div", null, heading("People"), summary),
      h("div.actions", null, search, button("", askForRoster, "Load a roster"), button("primary", add, icon("plus"), "Add a person"))),
    showNotices(h("div"), ({ lookalikes, fleet }) => [...lookalikes.map(sameFace), ...(fleet?.clashes ?? []).map(clash)].slice(0, NOTICES_AT_ONCE), signal),
    list, more, nobody,
  ];
}

function sameFace([one, other]) {
  return {
    text: `${one.name} and ${other.name} seem to have the same face, so neither may be named.`,
    action: () => button("", () => askToMerge(one, other), "Merge…"),
  };
}

function clash({ over, first, second }) {
  return {
    text: over === "name" ? `Two people are called ${first.name}, with no external id to tell them apart.` : `${first.name} and ${second.name} have the same external id.`,
    action: () => h("a", { href: `#people/${second.person}` }, "Review"),
  };
}

function personCard(entry) {
  const { person, name, photos } = entry;
  return h("li", null, h("a.card.person", { href: `#people/${person}` },
    face(`people/${person}/portrait`),
    h("div.about", null, h("strong", null, named(name)), h("small", null, count(photos, "photo")), attributeBadges(entry, { brief: true }))));
}
