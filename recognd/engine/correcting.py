"""Learning from what users say of a visit, and unlearning what that contradicts."""

from collections.abc import Sequence

from recognd.engine import enrolling
from recognd.engine.core import Engine
from recognd.gallery.enrolment import Candidate, from_portrait, pooled
from recognd.protocol.errors import RecogndError
from recognd.protocol.faces import Added
from recognd.protocol.person import Person
from recognd.recognition.evidence import joined
from recognd.recognition.stages import Vectors
from recognd.vision.portrait import Portrait


def enroll_portraits(
    engine: Engine, name: str, portraits: Sequence[Portrait], force: bool
) -> tuple[Added, list[Candidate]]:
    """Enrol those that are good enough. Return them too, unless they were the person's already."""
    faces, refusals = [], []
    for portrait in portraits:
        try:
            faces.append(from_portrait(portrait, engine.recogniser.stages))
        except RecogndError as refusal:
            refusals.append(refusal)
    if not faces:
        raise refusals[-1]
    known = engine.gallery.find(name)
    earlier = joined(engine.faces_of(known))
    new = [face for face in faces if not enrolling.is_enrolled(engine, face.photo, known)]
    reply = enrolling.enroll(engine, name, faces, force)
    if known:
        lift_rejections(engine, known, pooled(faces), earlier)
    return reply, new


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
        engine.changed("corrected", person)
