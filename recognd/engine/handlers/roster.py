"""Making the gallery match a list, as one entry of the journal or not at all."""

import time
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

import msgspec

from recognd.engine import enrolling
from recognd.engine.core import Engine
from recognd.engine.handlers.faces import candidates_of
from recognd.engine.routes import Needs, answers
from recognd.gallery.enrolment import pooled
from recognd.gallery.journal import Draft
from recognd.protocol.attributes import Attributes, distinct_groups
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name, new_id
from recognd.protocol.person import Person
from recognd.protocol.roster import (
    MAX_ROWS,
    Held,
    Line,
    Plan,
    Problem,
    Roster,
    RosterPhotos,
    RosterRow,
)
from recognd.protocol.steps import in_words
from recognd.recognition.matcher import Matcher

FEW_LEAVERS, USUAL_TURNOVER = 4, 0.2
"""More than both are asked about, and so is a list of less than half the length."""


@answers(Needs.MODELS)
def hold_photos(engine: Engine, request: RosterPhotos) -> Held:
    if len(engine.held_faces) >= MAX_ROWS:
        raise RecogndError("too many rosters are waiting; try again in an hour", Code.BUSY)
    files = [candidates_of(engine, file.photos) for file in request.files]
    for faces in files:
        pooled(faces)  # now, so that the roster itself keeps nothing else waiting for long
    engine.held_faces[request.photo_files] = time.monotonic(), files
    return Held()


@answers(Needs.GALLERY)
def match_roster(engine: Engine, request: Roster) -> Plan:
    with engine.gallery.change() as database:
        with engine.gallery.entry("roster") as draft:
            plan = _Matching(engine, draft, request).plan()
        is_held_back = plan.drastic and not request.confirmed
        if request.dry_run or plan.problems or plan.needs_photos or is_held_back:
            database.rollback()
        elif draft.entry.steps:
            plan.change = draft.entry.change
            for row in request.rows:
                engine.held_faces.pop(row.photo_files or "", None)
    return plan


class _Matching:
    def __init__(self, engine: Engine, draft: Draft, request: Roster) -> None:
        self._engine, self._draft, self._request = engine, draft, request
        self._plan = Plan()
        self._known = engine.gallery.by_external_id()
        self._listed = {row.external_id for row in request.rows}
        self._unpadded = {each.lstrip("0"): each for each in self._known.keys() - self._listed}

    def plan(self) -> Plan:
        plan, seen = self._plan, dict[str, int]()
        for row in self._request.rows:
            try:
                if (first := seen.setdefault(row.external_id, row.row)) != row.row:
                    raise RecogndError(f"the id {row.external_id} is in row {first} too")
                self._match(row)
            except (RecogndError, msgspec.ValidationError) as error:
                if getattr(error, "code", None) == Code.READ_ONLY:
                    raise
                plan.problems.append(Problem(row.row, str(error)))
        leavers = list(self._leavers())
        if not self._request.remove_missing:
            plan.missing = len(leavers)
            return plan
        for person in leavers:
            self._draft.set(person.id, "enrolled", None)
            plan.lines.append(
                Line("remove", person.external_id or "", person.name, "not on the list")
            )
        present = sum(each["enrolled"] or 0 for same in self._known.values() for each in same)
        is_many = len(leavers) > max(FEW_LEAVERS, USUAL_TURNOVER * present)
        plan.drastic = is_many or 2 * len(self._listed) < present
        return plan

    @cached_property
    def _newcomers(self) -> Matcher:
        """The faces that this list adds, which the engine's matcher does not have yet."""
        stages = self._engine.recogniser.stages
        return Matcher(stages.members, stages.settings.recognition.false_accept_rate)

    def _leavers(self) -> Iterator[Person]:
        for external_id in sorted(self._known.keys() - self._listed):
            for each in self._known[external_id]:
                if each["enrolled"]:
                    yield Person(each["id"], each["name"], external_id)

    def _match(self, row: RosterRow) -> None:
        stored, draft = self._stored(row), self._draft
        person = Person(stored.get("id") or new_id(), clean_name(row.name), row.external_id)
        given = msgspec.to_builtins(msgspec.convert(row.attributes, Attributes))
        given["groups"] = [*distinct_groups(given["groups"])] or None
        wanted = {"name": person.name, "external_id": row.external_id, "enrolled": True}
        for key, value in (wanted | {key: given[key] for key in row.attributes}).items():
            if value != stored.get(key):
                draft.set(person.id, key, value)
        note = ""
        if row.photo_files not in (None, stored.get("photo_files")):
            self._add_photos(row, person)
        elif not (stored.get("photo_files") or (stored and self._engine.gallery.photos(person))):
            if self._request.expects_photos:
                raise RecogndError(f"there is no photo for {row.external_id} ({person.name})")
            note = ", no photo yet"
        step = draft.entry.steps.get(person.id, {})
        if summary := in_words(step, lambda _: person.name):
            action: Literal["add", "change"] = "change" if stored.get("enrolled") else "add"
            self._plan.lines.append(Line(action, row.external_id, person.name, summary + note))
        else:
            self._plan.unchanged += 1

    def _stored(self, row: RosterRow) -> dict[str, Any]:
        """Someone who has only just been removed comes back as they were."""
        same = self._known.get(row.external_id, [])
        if not same and (padded := self._unpadded.get(row.external_id.lstrip("0"))):
            raise RecogndError(
                f"the id {row.external_id} is new, and {padded} is missing. If a spreadsheet "
                "changed the zeros, format that column as text"
            )
        if len(enrolled := [each for each in same if each["enrolled"]]) > 1:
            raise RecogndError(
                f"{len(enrolled)} people have the id {row.external_id}; edit or merge them"
            )
        return next(iter(enrolled or same), {})

    def _add_photos(self, row: RosterRow, person: Person) -> None:
        engine, force = self._engine, self._request.force
        if (held := engine.held_faces.get(row.photo_files or "")) is None:
            return self._plan.needs_photos.append(row.row)
        for refusal in enrolling.refusals_of(engine, person, held[1], force).values():
            raise RecogndError(
                str(refusal).replace(enrolling.NAMESAKE_ADVICE, "if it is them, use --force")
            )
        faces = [face for file in held[1] for face in file]
        if not force and (other := self._newcomers.match(pooled(faces)).person):
            raise RecogndError(
                f"this looks like {other.name}, who is on the list too; if it is not, use --force"
            )
        self._newcomers.put(person, pooled(faces))
        enrolling.store(engine, person, faces)
        self._draft.set(person.id, "photo_files", row.photo_files)
