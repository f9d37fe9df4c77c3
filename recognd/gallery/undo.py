"""Taking back an entry of the journal, exactly or not at all."""

import sqlite3
from collections.abc import Callable

from recognd.gallery import journal
from recognd.gallery.journal import Draft, Entry
from recognd.gallery.store import Gallery
from recognd.protocol.audit import UNDO_DAYS
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.events import Verdict
from recognd.protocol.steps import PHOTO, VISIT, WITHOUT_STEPS, Label, Step

MAY_OUTLAST = {"name", "merged_into"}
"""What stays of someone whose enrolment is undone."""


class Undoing:
    """Writes the opposite of an entry into a draft, or raises, which rolls that back."""

    def __init__(
        self,
        gallery: Gallery,
        database: sqlite3.Connection,
        draft: Draft,
        change: int,
        label_of: Callable[[str], Label | None],
    ) -> None:
        self._gallery, self._database, self._draft = gallery, database, draft
        self._label_of = label_of
        found = list(journal.entries(database, "change = ?", change))
        if not found:
            raise RecogndError(f"the audit has no change {change}", Code.NOT_FOUND)
        self.entry: Entry = found[0]

    def write(self) -> None:
        entry, draft = self.entry, self._draft
        if entry.action in WITHOUT_STEPS:
            raise RecogndError(f"what was {entry.action} cannot be undone")
        if not any(entry.steps.values()):
            raise RecogndError(f"change {entry.change} concerned someone who is forgotten")
        draft.entry.undoes = entry.change
        for person, step in entry.steps.items():
            for key, (before, after) in step.items():
                if key.startswith(VISIT):
                    self._relabel(person, key.removeprefix(VISIT), Label(*before), Label(*after))
                else:
                    self._put_back(person, key, before, after)
        if not any(draft.entry.steps.values()):
            raise RecogndError(f"nothing is left of change {entry.change}", Code.NOT_FOUND)
        for person, step in draft.entry.steps.items():
            self._check(person, step)
        if (
            entry.action == "imported"
            and not self._database.execute("SELECT 1 FROM fleet").fetchone()
        ):
            self._disown()

    def _put_back(self, person: str, key: str, before: object, after: object) -> None:
        facts = self._draft.facts(person)
        if facts.values.get(key) != after:
            raise self._refusal(self._latest(person, key))
        if key.startswith(PHOTO) and key not in facts.photos:
            raise RecogndError(
                f"a removed photo is kept for {UNDO_DAYS} days, and that one is gone"
            )
        if key == "merged_into" and before:
            heir = self._gallery.heir(str(before))
            if not heir or heir.id == person:
                raise self._refusal(self._latest(str(before), key, "enrolled"))
        if key == "enrolled" and "name" not in facts.lineages():  # see `_disown`
            self._draft.set(person, "name", facts.values["name"], lineage=[])
        if key != "name" or before:  # by which they can still be forgotten
            self._draft.set(person, key, before)

    def _relabel(self, person: str, visit: str, before: Label, after: Label) -> None:
        now = self._label_of(visit)
        if now is None or (before.correction == after.correction and now != after):
            return
        if now.correction != after.correction:
            raise self._refusal(now.correction or self._latest(person, VISIT + visit))
        if before.person and not self._gallery.stored(before.person):
            before = Label(Verdict.UNSURE, None, None, before.correction)
        self._draft.relabel(person, visit, now, before)

    def _check(self, person: str, step: Step) -> None:
        """Refuse to take someone from under later changes, or give back what is another's now."""
        gallery, facts = self._gallery, self._draft.facts(person)
        if self.entry.steps.get(person, {}).get("name", [True])[0] is None:
            for alias in gallery.ids_of(person)[1:]:
                raise self._refusal(self._latest(alias, "merged_into"))
            if left := {key for key, value in facts.values.items() if value} - MAY_OUTLAST:
                raise self._refusal(self._latest(person, *left))
        if not (heir := gallery.heir(person)):
            return
        has_returned = heir.id == person and step.keys() & {"enrolled", "merged_into"}
        rivals = {"name": gallery.called, "external_id": gallery.with_external_id}
        for key, holders in rivals.items():
            if heir.id == person and (has_returned or key in step) and (value := facts.values[key]):
                for rival in {each.id for each in holders(value)} - self.entry.steps.keys():
                    later = journal.steps_of(self._database, rival, self.entry.change)
                    now = self._draft.facts(rival).values[key]
                    if next((each[key][0] for _, each in later if key in each), now) != now:
                        raise self._refusal(self._latest(rival, key))
        for key, photo in facts.photos.items():
            if (has_returned or key in step) and facts.values.get(key, {}):
                for owner in gallery.owners_of(gallery.photo(photo).digest):
                    if owner != heir and not facts.values[key]["impostor"]:
                        raise RecogndError(f"that picture is now {owner.name}'s", Code.DEPENDED_ON)

    def _disown(self) -> None:
        """What was only a copy must not count as removed, in a fleet that has the original."""
        for person, step in self.entry.steps.items():
            self._database.executemany(
                "DELETE FROM lineages WHERE person = ? AND fact = ?",
                ((self._draft.facts(person).number, key) for key in step),
            )

    def _latest(self, person: str, *keys: str) -> int | None:
        later = journal.steps_of(self._database, person, self.entry.change)
        return max((change for change, step in later if step.keys() & keys), default=None)

    def _refusal(self, later: int | None) -> RecogndError:
        change = self.entry.change
        for entry in journal.entries(self._database, "change = ?", later):
            if entry.undoes == change:
                return RecogndError(f"change {change} has been undone, by change {later}")
            problem = f"change {later} ({entry.action}, by {entry.actor.name}) depends on it"
            return RecogndError(
                f"change {change} cannot be undone: {problem}; undo that first",
                Code.DEPENDED_ON,
                change=later,
            )
        return RecogndError(f"change {change} no longer stands as it was", Code.DEPENDED_ON)
