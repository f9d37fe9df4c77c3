"""Enrolling and identifying the faces in pictures."""

import numpy as np

from recognd.engine import enrolling
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.gallery.enrolment import from_pictures, from_stored
from recognd.gallery.store import Photo
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError
from recognd.protocol.faces import Added, Enroll, FaceList, IdentifiedFace, Identify, Restore
from recognd.protocol.names import clean_name
from recognd.protocol.requests import Picture
from recognd.recognition.identify import identify


@answers(Needs.MODELS)
def enroll(engine: Engine, request: Enroll) -> Added:
    name, recogniser = clean_name(request.name), engine.recogniser
    pictures = [pixels_of(picture) for picture in request.pictures]
    faces = from_pictures(pictures, recogniser.stages, recogniser.matcher, request.face)
    return enrolling.enroll(engine, name, faces, request.force)


@answers(Needs.MODELS)
def restore(engine: Engine, request: Restore) -> Added:
    """Add what is missing. What has been decided here, such as a new name, stands."""
    person = engine.gallery.with_id(request.person) or engine.gallery.find(request.name)
    present = engine.gallery.digests(person) if person else {}
    photos = [
        Photo(each.digest, each.jpeg, each.geometry, each.impostor)
        for each in request.photos
        if each.digest not in present
    ]
    own = [photo for photo in photos if not photo.impostor]
    if not (person or own):
        raise RecogndError("a new person needs a photo of their own")
    for photo in own:
        enrolling.is_enrolled(engine, photo, person)
    candidates = [from_stored(photo, engine.recogniser.stages) for photo in photos]
    name = person.name if person else request.name
    return enrolling.store(engine, "enrolled", name, candidates, request.person)


@answers(Needs.MODELS)
def identify_faces(engine: Engine, request: Identify) -> FaceList:
    stages, matcher = engine.recogniser.stages, engine.recogniser.matcher
    faces = [
        IdentifiedFace(
            box=[round(value) for value in face.detection.box],
            verdict=match.verdict,
            name=match.person.name if match.person else None,
            score=round(match.score, 2),
            skipped=flaw,
        )
        for face, flaw, match in identify(stages, matcher, pixels_of(request.picture))
    ]
    return FaceList(faces)


def pixels_of(picture: Picture) -> Image:
    return np.frombuffer(picture.bgr, np.uint8).reshape(picture.height, picture.width, 3)
