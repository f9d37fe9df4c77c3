"""Learning from what users say of a visit, and unlearning what that contradicts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from recognd.engine import enrolling
from recognd.engine.core import Engine
from recognd.engine.recording import portraits_of, row_of
from recognd.gallery.enrolment import from_portrait, pooled
from recognd.history.store import label_of
from recognd.protocol.faces import Added, Enrolling
from recognd.protocol.history import PastVisit
from recognd.protocol.person import Person
from recognd.protocol.steps import Label
from recognd.recognition.evidence import joined
from recognd.recognition.stages import Vectors
from recognd.vision.portrait import Portrait


class Seen(NamedTuple):
    """A visit that is open or past, as the history has it or will."""

    row: PastVisit
    portraits: list[Portrait]


def find(engine: Engine, visit_id: str) -> Seen | None:
    row = None
    if engine.is_live:
        row, portraits = open_visits(engine).get(visit_id, (None, []))
    if not row and (row := engine.history.find(visit_id)):
        portraits = engine.history.faces(visit_id)
    return Seen(row, portraits) if row and row.person not in engine.unerased() else None


def open_visits(engine: Engine) -> dict[str, Seen]:
    live = engine.live
    present = live.ask(lambda: [(row_of(visit), portraits_of(visit)) for visit in live.present])
    return {row.visit: Seen(engine.history.corrected(row), faces) for row, faces in present}


def enroll_portraits(
    engine: Engine, person: Person, portraits: Sequence[Portrait], request: Enrolling[Any]
) -> Added:
    faces = [from_portrait(portrait, engine.recogniser.stages) for portrait in portraits]
    earlier = joined(engine.faces_of(person))
    reply = enrolling.enroll(engine, person, faces, request)
    lift_rejections(engine, person, pooled(faces), earlier)
    return reply


def relabel(engine: Engine, person: Person, row: PastVisit, label: Label) -> None:
    """To say again what has been said is no change, and so nothing to undo."""
    before = label_of(row)
    with engine.gallery.entry() as draft:
        if before[:3] != label[:3] or draft.entry.steps:
            draft.relabel(
                person.id, row.visit, before, label._replace(correction=draft.entry.change)
            )


def lift_rejections(engine: Engine, person: Person, faces: Vectors, others: Vectors) -> None:
    """Remove the impostors that would keep these faces from a person who has those others.

    A real lookalike stays: the faces are more like the person's own than like theirs.
    """
    matcher = engine.recogniser.matcher
    needed = max(matcher.likeness(faces, others) or 0, matcher.threshold)
    mistaken = {
        added
        for photo, impostor, added in engine.gallery.photos(person)
        if impostor and (matcher.likeness(faces, engine.face(photo)) or 0) > needed
    }
    photos = engine.gallery.photos(person)
    if lifted := [photo for photo, impostor, added in photos if impostor and added in mistaken]:
        engine.gallery.remove_photos(lifted)
