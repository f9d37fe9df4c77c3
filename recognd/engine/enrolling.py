"""The one way into the gallery, with the checks that keep two people from being mixed up."""

from collections.abc import Sequence

from recognd.engine.core import Engine
from recognd.gallery.enrolment import Candidate, pooled
from recognd.gallery.store import Photo
from recognd.gallery.strays import strays_among
from recognd.gallery.templates import stored_form
from recognd.protocol.attributes import Attributes
from recognd.protocol.errors import Code, PluginFault, RecogndError
from recognd.protocol.events import Action, Liveness
from recognd.protocol.faces import Added
from recognd.protocol.person import Person
from recognd.recognition.evidence import joined
from recognd.recognition.stages import Vectors

NAMESAKE = 3.09
"""One stranger in a thousand reaches this score."""


def enroll(engine: Engine, name: str, candidates: Sequence[Candidate], force: bool) -> Added:
    [outcome] = enroll_together(engine, name, [candidates], force)
    if isinstance(outcome, RecogndError):
        raise outcome
    return outcome


def enroll_together(
    engine: Engine, name: str, files: Sequence[Sequence[Candidate]], force: bool
) -> list[Added | RecogndError]:
    """Enrol the faces from each of several files, or say why not. They vouch for each other."""
    person = engine.gallery.find(name)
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
    strays = strays_among(unchecked, engine.faces_of(person), engine.recogniser.matcher)
    problem = f"this does not look like {name}; if it is, use --force"
    if not person and len(strays) == len(unchecked):
        problem = f"the photos of {name} seem to show several people; sort them, or use --force"
    refusals |= dict.fromkeys(strays, RecogndError(problem, Code.UNLIKE_PERSON))
    return [
        refusals.get(index) or store(engine, "enrolled", name, candidates)
        for index, candidates in enumerate(files)
    ]


def refuse_spoof(liveness: Liveness) -> None:
    if liveness is Liveness.SPOOF:
        raise RecogndError(
            "the camera was shown a picture of a face, and learns nothing from it", Code.SPOOF
        )


def is_same_person(engine: Engine, person: Person, candidates: Sequence[Candidate]) -> bool:
    """Whether faces are so like a person's that a shared name is no coincidence."""
    own = joined(engine.faces_of(person))
    likeness = engine.recogniser.matcher.likeness(pooled(candidates), own)
    return likeness is not None and likeness >= NAMESAKE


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
    attributes: Attributes | None = None,
) -> Added:
    stages = engine.recogniser.stages
    photos = [(each.photo, stored_form(each.vectors, stages)) for each in candidates]
    is_new = engine.gallery.find(name) is None
    person, added = engine.gallery.add(name, photos, new_id, attributes)
    if is_new or added or attributes:
        engine.changed(action if is_new or added else "edited", person)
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
