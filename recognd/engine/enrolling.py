"""The one way into the gallery, with the checks that keep two people from being mixed up."""

from collections.abc import Sequence
from typing import Any

from recognd.engine.core import Engine
from recognd.gallery.enrolment import Candidate, pooled
from recognd.gallery.store import Photo, Templates
from recognd.gallery.strays import strays_among
from recognd.gallery.templates import stored_form
from recognd.protocol.errors import Code, PluginFault, RecogndError
from recognd.protocol.events import Liveness
from recognd.protocol.faces import Added, Enrolling
from recognd.protocol.names import clean_name, new_id
from recognd.protocol.person import Person
from recognd.recognition.evidence import joined
from recognd.recognition.stages import Vectors

NAMESAKE = 3.09
"""One stranger in a thousand reaches this score."""
NAMESAKE_ADVICE = "for someone else of that name, use --namesake; if it is them, use --force"


def subject_of(engine: Engine, request: Enrolling[Any]) -> Person:
    """Return whom a request means, who may be new. An id never makes a new person."""
    gallery, external_id = engine.gallery, request.attributes().get("external_id")
    if request.name is None or request.person is not None:
        return gallery.require(person_id=request.person)
    newcomer = Person(new_id(), clean_name(request.name))
    if request.namesake:
        return newcomer
    if external_id and (called := gallery.called(request.name)):
        theirs = [each for each in called if each.external_id == external_id]
        if len(called) > 1 or called[0].external_id:
            return next(iter(theirs), newcomer)
    return gallery.find(request.name, by_id=False) or newcomer


def enroll(
    engine: Engine, person: Person, candidates: Sequence[Candidate], request: Enrolling[Any]
) -> Added:
    [outcome] = enroll_together(engine, person, [candidates], request)
    if isinstance(outcome, RecogndError):
        raise outcome
    return outcome


def enroll_together(
    engine: Engine, person: Person, files: Sequence[Sequence[Candidate]], request: Enrolling[Any]
) -> list[Added | RecogndError]:
    """Enrol the faces from each of several files, or say why not. They vouch for each other."""
    refusals = refusals_of(engine, person, files, request.force)
    with engine.gallery.entry():
        outcomes = [
            refusals.get(index) or store(engine, person, candidates)
            for index, candidates in enumerate(files)
        ]
        if len(refusals) < len(files):
            engine.gallery.edit(person, **request.attributes())
    return outcomes


def refusals_of(
    engine: Engine, person: Person, files: Sequence[Sequence[Candidate]], force: bool
) -> dict[int, RecogndError]:
    refusals: dict[int, RecogndError] = {}
    unchecked: dict[int, Vectors] = {}
    for index, candidates in enumerate(files):
        try:
            new = [each for each in candidates if not is_enrolled(engine, each.photo, person)]
            if new and not force:
                _refuse_lookalike(engine, pooled(new), person)
                unchecked[index] = pooled(new)
        except RecogndError as refusal:
            refusals[index] = refusal
    own = engine.faces_of(person)
    strays = strays_among(unchecked, own, engine.recogniser.matcher)
    problem = f"this does not look like {person.name}; {NAMESAKE_ADVICE}"
    if not own and len(strays) == len(unchecked):
        problem = (
            f"the photos of {person.name} seem to show several people; sort them, or use --force"
        )
    return refusals | dict.fromkeys(strays, RecogndError(problem, Code.UNLIKE_PERSON))


def refuse_spoof(liveness: Liveness) -> None:
    if liveness is Liveness.SPOOF:
        raise RecogndError(
            "the camera was shown a picture of a face, and learns nothing from it", Code.SPOOF
        )


def is_same_person(engine: Engine, person: Person, candidates: Sequence[Candidate]) -> bool:
    """Whether faces are so like a person's that a shared name is no coincidence."""
    if not candidates or engine.gallery.photos_with(person, (c.photo.digest for c in candidates)):
        return True
    own = joined(engine.faces_of(person))
    likeness = engine.recogniser.matcher.likeness(pooled(candidates), own)
    return likeness is not None and likeness >= NAMESAKE


def is_enrolled(engine: Engine, photo: Photo, person: Person) -> bool:
    """Raise if the photo is someone else's."""
    owners = engine.gallery.owners_of(photo.digest)
    if owners and all(owner.id != person.id for owner in owners):
        problem = f"this picture is already enrolled as {owners[0].name}"
        raise RecogndError(problem, Code.ALREADY_ENROLLED, other=owners[0].name)
    return bool(owners)


def store(engine: Engine, person: Person, candidates: Sequence[Candidate]) -> Added:
    return Added(person.name, person.id, engine.gallery.add(person, with_templates(candidates)))


def with_templates(candidates: Sequence[Candidate]) -> list[tuple[Photo, Templates]]:
    return [(each.photo, stored_form(each.vectors, each.stages)) for each in candidates]


def _refuse_lookalike(engine: Engine, vectors: Vectors, person: Person) -> None:
    stages, matcher = engine.recogniser.stages, engine.recogniser.matcher
    if stages.members and not vectors:
        raise PluginFault(
            f"every extractor ({', '.join(stages.members)}) failed on this face, so it cannot "
            "be checked against the others; use --force to enrol it anyway"
        )
    for others, state in ((matcher, ""), (engine.recogniser.guests, ", who has expired")):
        if (other := others.match(vectors).person) and other.id != person.id:
            problem = f"this looks like {other.name}{state}; if it is not, use --force"
            fields = {"expired": True} if state else {}
            raise RecogndError(problem, Code.LOOKS_LIKE_ANOTHER, other=other.name, **fields)
