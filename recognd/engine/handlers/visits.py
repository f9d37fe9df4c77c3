"""Recent visits, and what users say of them: "this is Ann", "that was not Bob"."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from recognd.engine import correcting, enrolling
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.engine.visitors import Correction
from recognd.gallery.enrolment import Candidate, from_portrait
from recognd.protocol import visits
from recognd.protocol.errors import Code, RecogndError, Unavailable
from recognd.protocol.events import Verdict
from recognd.protocol.faces import Added
from recognd.protocol.people import Who
from recognd.protocol.person import Person
from recognd.protocol.requests import Jpeg
from recognd.recognition.matcher import Match
from recognd.recognition.portraits import MAX_PORTRAITS
from recognd.recognition.visit import Visit
from recognd.vision.portrait import Portrait


class _Seen(NamedTuple):
    """A visit as it was before a correction."""

    id: str
    portraits: list[Portrait]
    match: Match
    visitor: str | None
    recent: Visit | None
    """None if only the history has it."""


@answers(Needs.LIVE)
def list_visits(engine: Engine, request: visits.Visitors) -> visits.VisitList:
    return visits.VisitList(engine.live.visitors.describe())


@answers(Needs.LIVE)
def visitor_photo(engine: Engine, request: visits.VisitorPhoto) -> Jpeg:
    _, best = engine.live.visitors.find(request.visit).portraits[0]
    return Jpeg(best.encode()[0])


@answers(Needs.GALLERY)
def history_photo(engine: Engine, request: visits.HistoryPhoto) -> Jpeg:
    picture = engine.history.picture(request.visit)
    with engine.history.file() as file:
        row = file.find(request.visit)
    if row and row.person in engine.unerased():
        raise RecogndError(f"no picture is kept of the visit {request.visit!r}", Code.NOT_FOUND)
    return Jpeg(picture.jpeg)


@answers(Needs.MODELS)
def enroll_visit(engine: Engine, request: visits.EnrollVisit) -> Added:
    seen, name = _find(engine, request.visit), engine.name_to_enroll(request.name, request.person)
    reply, faces = correcting.enroll_portraits(engine, name, seen.portraits, request.force)
    person = engine.gallery.require(person_id=reply.person)
    _note(engine, seen, person, faces, replace(seen.match, verdict=Verdict.KNOWN, nearest=person))
    return reply


@answers(Needs.MODELS)
def reject_visit(engine: Engine, request: visits.RejectVisit) -> Added:
    """Keep the visit's faces as examples of who a person is not."""
    seen, gallery, stages = _find(engine, request.visit), engine.gallery, engine.recogniser.stages
    named = seen.match.person
    if request.name or request.person:
        person = gallery.require(request.name, request.person)
    elif named:
        person = gallery.require(person_id=named.id)
    else:
        raise RecogndError("that visit was given no name; say whom it is not")
    faces = [from_portrait(portrait, stages, impostor=True) for portrait in seen.portraits]
    own = {digest for digest, impostor in gallery.digests(person).items() if not impostor}
    if own <= {face.photo.digest for face in faces}:
        raise RecogndError(f"{person.name} is enrolled from that visit alone; forget them instead")
    reply = enrolling.store(engine, "corrected", person.name, faces)
    was_theirs = named and named.id == person.id
    match = Match(Verdict.STRANGER, seen.match.score) if was_theirs else seen.match
    _note(engine, seen, person, faces, match)
    return reply


@answers(Needs.GALLERY)
def undo_visit(engine: Engine, request: visits.UndoVisit) -> Who:
    """Someone who was enrolled from that visit alone is forgotten."""
    live, gallery = engine.live, engine.gallery
    visit = live.ask(partial(live.visitors.find, request.visit))
    if not (correction := live.ask(partial(live.visitors.corrections.get, visit))):
        raise RecogndError("that visit has no correction to undo", Code.NOT_FOUND)
    person, match = gallery.require(person_id=correction.person), correction.match
    if match.person:  # who may have been renamed or forgotten since
        named = gallery.with_id(match.person.id)
        match = replace(match, nearest=named) if named else Match(Verdict.UNSURE)
    _relabel(engine, request.visit, visit, match, correction.visitor)
    own = {digest for digest, impostor in gallery.digests(person).items() if not impostor}
    if own <= set(correction.digests):
        gallery.require_own_changes()
        engine.forget(person)
    else:
        gallery.remove_photos(gallery.photos_with(person, correction.digests))
        engine.changed("corrected", person)
    live.post(lambda: live.visitors.corrections.pop(visit, None))
    return Who(person.name, person.id)


def _find(engine: Engine, visit_id: str) -> _Seen:
    live = engine.live
    if visit := live.ask(partial(live.visitors.get, visit_id)):
        enrolling.refuse_spoof(visit.liveness.answer)
        portraits = [portrait for _, portrait in visit.portraits[:MAX_PORTRAITS]]
        return _Seen(visit_id, portraits, visit.match, visit.visitor, visit)
    picture = engine.history.picture(visit_id)
    with engine.history.file() as file:
        row = file.find(visit_id)
    if row:
        enrolling.refuse_spoof(row.liveness)
    named = engine.gallery.with_id(row.person) if row and row.person else None
    match = Match(row.verdict if row else Verdict.UNSURE, nearest=named)
    portrait = Portrait.decode(picture.jpeg, picture.geometry)
    return _Seen(visit_id, [portrait], match, row.visitor if row else None, None)


def _note(
    engine: Engine, seen: _Seen, person: Person, faces: Sequence[Candidate], match: Match
) -> None:
    live = engine.live
    if seen.recent:
        digests = [face.photo.digest for face in faces]
        correction = {seen.recent: Correction(person.id, digests, seen.match, seen.visitor)}
        live.post(partial(live.visitors.corrections.update, correction))
    _relabel(engine, seen.id, seen.recent, match, None if match.person else seen.visitor)


def _relabel(
    engine: Engine, visit_id: str, recent: Visit | None, match: Match, visitor: str | None
) -> None:
    if recent:
        engine.live.ask(partial(engine.live.visitors.relabel, recent, match, visitor))
    # The gallery may have changed by now, so a history that cannot follow is no failure.
    with suppress(Unavailable), engine.history.file() as file:
        file.relabel(visit_id, match.verdict, match.person and match.person.id, visitor)
