"""Enrolling and identifying the faces in pictures."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from recognd.engine import enrolling
from recognd.engine.cameras import require_camera
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.gallery.enrolment import Candidate, from_pictures, from_stored
from recognd.gallery.store import Photo
from recognd.plugin import Image
from recognd.protocol.attributes import Attributes
from recognd.protocol.errors import RecogndError
from recognd.protocol.faces import (
    Added,
    Crop,
    Crops,
    Enroll,
    EnrollCrops,
    FaceList,
    IdentifiedFace,
    Identify,
    Outcomes,
    Restore,
    Restored,
    StoredPhoto,
)
from recognd.protocol.requests import Picture
from recognd.recognition.identify import identify
from recognd.recognition.liveness import of_stills


@answers(Needs.MODELS)
def enroll(engine: Engine, request: Enroll) -> Added:
    name = engine.name_to_enroll(request.name, request.person)
    return enrolling.enroll(engine, name, _faces_in(engine, request), request.force)


@answers(Needs.MODELS)
def crop(engine: Engine, request: Crop) -> Crops:
    return Crops([StoredPhoto(**vars(face.photo)) for face in _faces_in(engine, request)])


@answers(Needs.MODELS)
def enroll_crops(engine: Engine, request: EnrollCrops) -> Outcomes:
    files = [_candidates(engine, file.photos) for file in request.files]
    outcomes = enrolling.enroll_together(
        engine, engine.name_to_enroll(request.name, request.person), files, request.force
    )
    return Outcomes(
        [each.as_reply() if isinstance(each, RecogndError) else asdict(each) for each in outcomes]
    )


@answers(Needs.MODELS)
def restore(engine: Engine, request: Restore) -> Restored:
    """Add what is missing. What has been decided here, such as a new name, stands."""
    gallery, name = engine.gallery, request.name
    faces = _candidates(engine, request.photos)
    own = [face for face in faces if not face.photo.impostor]
    person, kept_apart = gallery.with_id(request.person), False
    if not person and (namesake := gallery.find(name)):
        shares_a_photo = any(gallery.owner_of(face.photo.digest) == namesake for face in own)
        if shares_a_photo or not own or enrolling.is_same_person(engine, namesake, own):
            person = namesake
        else:
            name, kept_apart = gallery.free_name(name), True
    present = gallery.digests(person) if person else {}
    new = [face for face in faces if face.photo.digest not in present]
    for face in new:
        if not face.photo.impostor:
            enrolling.is_enrolled(engine, face.photo, person)
    has_own = person and gallery.attributes(person) != Attributes()
    attributes = None if has_own or request.attributes == Attributes() else request.attributes
    added = enrolling.store(
        engine, "enrolled", person.name if person else name, new, request.person, attributes
    )
    return Restored(**asdict(added), kept_apart=kept_apart)


@answers(Needs.MODELS)
def identify_faces(engine: Engine, request: Identify) -> FaceList:
    stages, matcher = engine.recogniser.stages, engine.recogniser.matcher
    image = pixels_of(request.picture)
    faces = [
        IdentifiedFace(
            box=[round(value) for value in face.detection.box],
            verdict=visit.match.verdict,
            name=visit.facts().name,
            score=round(visit.match.score, 2),
            skipped=visit.skipped,
            liveness=visit.liveness.answer if request.liveness else None,
        )
        for face, visit in identify(stages, matcher, image, liveness=request.liveness)
    ]
    return FaceList(faces)


def _faces_in(engine: Engine, request: Enroll | Crop) -> list[Candidate]:
    stages, pictures = engine.recogniser.stages, list(map(pixels_of, request.pictures))
    if request.camera is not None:
        require_camera(request.camera, stages.settings.cameras)
        if stages.settings.cameras[request.camera].liveness != "off":
            largest = ((each, stages.finder.in_photo(each)[:1]) for each in pictures)
            faces = ((frame, face.detection) for frame, found in largest for face in found)
            enrolling.refuse_spoof(of_stills(stages.liveness, faces).answer)
    return from_pictures(pictures, stages, engine.recogniser.matcher, request.face)


def _candidates(engine: Engine, photos: Sequence[StoredPhoto]) -> list[Candidate]:
    return [from_stored(Photo(**asdict(each)), engine.recogniser.stages) for each in photos]


def pixels_of(picture: Picture) -> Image:
    return np.frombuffer(picture.bgr, np.uint8).reshape(picture.height, picture.width, 3)
