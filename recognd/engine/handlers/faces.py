"""Enrolling and identifying the faces in pictures."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict, replace

from recognd.engine import enrolling
from recognd.engine.cameras import require_camera
from recognd.engine.core import Engine
from recognd.engine.routes import Needs, answers
from recognd.gallery.archive import add_missing, check_revival, was_removed
from recognd.gallery.enrolment import Candidate, from_pictures, from_stored
from recognd.gallery.store import Photo
from recognd.plugin import Image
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
from recognd.protocol.person import Person
from recognd.protocol.requests import Picture
from recognd.protocol.steps import PHOTO, in_words
from recognd.recognition.identify import identify
from recognd.recognition.liveness import of_stills


@answers(Needs.MODELS)
def enroll(engine: Engine, request: Enroll) -> Added:
    person = enrolling.subject_of(engine, request)
    return enrolling.enroll(engine, person, _faces_in(engine, request), request)


@answers(Needs.MODELS)
def crop(engine: Engine, request: Crop) -> Crops:
    return Crops([StoredPhoto(**vars(face.photo)) for face in _faces_in(engine, request)])


@answers(Needs.MODELS)
def enroll_crops(engine: Engine, request: EnrollCrops) -> Outcomes:
    files = [candidates_of(engine, file.photos) for file in request.files]
    outcomes = enrolling.enroll_together(
        engine, enrolling.subject_of(engine, request), files, request
    )
    return Outcomes(
        [each.as_reply() if isinstance(each, RecogndError) else asdict(each) for each in outcomes]
    )


@answers(Needs.MODELS)
def restore(engine: Engine, request: Restore) -> Restored:
    """Add what is missing. What has been decided here, such as a new name, stands."""
    gallery, kept_apart = engine.gallery, False
    check_revival(gallery, request)
    faces = candidates_of(engine, request.photos)
    own = [face for face in faces if not face.photo.impostor]
    if not (gallery.stored(request.person) or request.merged_into):
        namesakes = gallery.called(request.name)
        external_id = request.attributes and request.attributes.external_id
        unparted = [
            each for each in namesakes if not external_id or each.external_id in (None, external_id)
        ]
        if same := [each for each in unparted if enrolling.is_same_person(engine, each, own)]:
            request = replace(request, person=same[0].id, lineages={})
        elif unparted:
            request, kept_apart = replace(request, name=gallery.free_name(request.name)), True
    person = gallery.heir(request.person) or gallery.heir(request.merged_into or request.person)
    person = person or Person(request.person, request.name)
    present = gallery.digests(person)
    new = [face for face in faces if face.photo.digest not in present]
    wanted = [face for face in new if not was_removed(gallery, request, face.photo)]
    for face in wanted:
        if not face.photo.impostor:
            enrolling.is_enrolled(engine, face.photo, person)
    step = add_missing(gallery, request, enrolling.with_templates(wanted))
    person = gallery.heir(request.person) or person
    added = sum(key.startswith(PHOTO) for key in step)
    summary = in_words(step, lambda _: person.name)
    return Restored(person.name, person.id, added, kept_apart, summary, len(new) - len(wanted))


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


def candidates_of(engine: Engine, photos: Sequence[StoredPhoto]) -> list[Candidate]:
    return [from_stored(Photo(**asdict(each)), engine.recogniser.stages) for each in photos]


def pixels_of(picture: Picture) -> Image:
    return np.frombuffer(picture.bgr, np.uint8).reshape(picture.height, picture.width, 3)
