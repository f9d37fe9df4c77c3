"""The one way into the gallery, with the checks that keep two people from being mixed up."""

from collections.abc import Sequence

from recognd.engine.core import Engine
from recognd.gallery.enrolment import Candidate, pooled
from recognd.gallery.store import Photo
from recognd.gallery.templates import stored_form
from recognd.protocol.errors import Code, PluginFault, RecogndError
from recognd.protocol.events import Action
from recognd.protocol.faces import Added
from recognd.protocol.person import Person
from recognd.recognition.stages import Vectors


def enroll(engine: Engine, name: str, candidates: Sequence[Candidate], force: bool) -> Added:
    person = engine.gallery.find(name)
    new = [each for each in candidates if not is_enrolled(engine, each.photo, person)]
    if new and not force:
        _refuse_lookalike(engine, pooled(new), person)
    return store(engine, "enrolled", name, candidates)


def is_enrolled(engine: Engine, photo: Photo, person: Person | None) -> bool:
    """Raise if the photo is someone else's."""
    owner = engine.gallery.owner_of(photo.digest)
    if owner and owner != person:
        problem = f"this picture is already enrolled as {owner.name}"
        raise RecogndError(problem, Code.ALREADY_ENROLLED, other=owner.name)
    return bool(owner)


def store(
    engine: Engine,
    action: Action,
    name: str,
    candidates: Sequence[Candidate],
    new_id: str | None = None,
) -> Added:
    stages = engine.recogniser.stages
    photos = [(each.photo, stored_form(each.vectors, stages)) for each in candidates]
    person, added = engine.gallery.add(name, photos, new_id)
    if added:
        engine.changed(action, person)
    return Added(person.name, person.id, added)


def _refuse_lookalike(engine: Engine, vectors: Vectors, person: Person | None) -> None:
    stages, matcher = engine.recogniser.stages, engine.recogniser.matcher
    if stages.members and not vectors:
        raise PluginFault(
            f"every extractor ({', '.join(stages.members)}) failed on this face, so it cannot "
            "be checked against the others; use --force to enrol it anyway"
        )
    other = matcher.match(vectors).person
    if other and other != person:
        problem = f"this looks like {other.name}; if it is not, use --force"
        raise RecogndError(problem, Code.LOOKS_LIKE_ANOTHER, other=other.name)
