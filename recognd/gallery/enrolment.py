"""Choosing which faces in a photo or a video to enrol, or saying why none will do."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

from recognd.gallery.store import Photo
from recognd.gallery.templates import aligned
from recognd.host.guard import is_plausible
from recognd.plugin import Box, Image
from recognd.protocol.errors import Code, PluginFault, RecogndError
from recognd.recognition.evidence import joined
from recognd.recognition.matcher import SAME_PERSON, Matcher
from recognd.recognition.stages import Stages, Vectors
from recognd.vision.alignment import Face
from recognd.vision.orientation import upright
from recognd.vision.portrait import Portrait
from recognd.vision.quality import assess_still, enrolment_flaw

COMPARABLE_WIDTH = 0.6
"""A second face at least this wide, beside the largest, may be the one that was meant."""
PHOTOS_PER_VIDEO = 5
MAIN_PERSON_SHARE = 0.7
SAME_PLACE = 0.6
MAX_STORED_SIDE = 512


@dataclass(frozen=True)
class Candidate:
    """A face that is ready to be stored."""

    photo: Photo
    stages: Stages
    merit: float = 1.0
    place: Box | None = None
    """Where it was in its picture."""
    is_flawed: bool = False

    @cached_property
    def vectors(self) -> Vectors:
        return self.stages.extract([aligned(self.photo, self.stages)])


def pooled(candidates: Sequence[Candidate]) -> Vectors:
    return joined([each.vectors for each in candidates])


def from_pictures(
    pictures: Sequence[Image], stages: Stages, matcher: Matcher, choice: int | None
) -> list[Candidate]:
    """Pick the face in one photo, or a few good faces from the frames of one video."""
    candidates: list[Candidate] = []
    refusals: list[RecogndError] = []
    for picture in pictures:
        try:
            if len(pictures) == 1:  # a photo may have lost the note of how its camera was held
                shown, faces = upright(stages.finder, picture)
            else:
                shown, faces = picture, stages.finder.in_photo(picture)
            candidates.append(_from_picture(shown, faces, stages, choice, len(pictures) > 1))
        except PluginFault:
            raise
        except RecogndError as refusal:
            refusals.append(refusal.with_traceback(None))  # which would keep the pictures alive
    crowded = [refusal for refusal in refusals if refusal.code == Code.SEVERAL_FACES]
    if len(crowded) > len(candidates):
        raise _commonest(crowded)
    if not candidates:
        # In a video, "no face" only describes the moments before and after the visit.
        flaws = [refusal for refusal in refusals if refusal.code != Code.NO_FACE]
        raise _commonest(flaws or refusals)
    candidates = [each for each in candidates if not each.is_flawed] or candidates
    parts = np.array_split(np.array(_main_person(candidates, matcher)), PHOTOS_PER_VIDEO)
    return [max(part, key=lambda candidate: candidate.merit) for part in parts if len(part)]


def from_portrait(portrait: Portrait, stages: Stages, *, impostor: bool = False) -> Candidate:
    """A camera's view of a visitor is taken as it is: it is how they will be seen again."""
    return Candidate(Photo(digest_of(portrait.pixels), *portrait.encode(), impostor), stages)


def from_stored(photo: Photo, stages: Stages) -> Candidate:
    return Candidate(check_stored(photo), stages)


def check_stored(photo: Photo) -> Photo:
    """A photo from another gallery is decoded only if its header is in order."""
    from recognd.capture.photos import read_header  # the daemon needs Pillow for nothing else

    header = None
    with suppress(OSError, ValueError):
        header = read_header(photo.jpeg, "JPEG")
    if header is None:
        raise RecogndError("a stored photo is not a JPEG")
    width, height = header.size
    if max(width, height) > MAX_STORED_SIDE:
        raise RecogndError(f"a stored photo may have at most {MAX_STORED_SIDE} pixels a side")
    if not is_plausible(
        Box(*photo.geometry[:4]), np.reshape(photo.geometry[4:], (5, 2)), width, height
    ):
        raise RecogndError("a stored photo's geometry is not that of a face within it")
    return photo


def _from_picture(
    picture: Image, faces: Sequence[Face], stages: Stages, choice: int | None, is_video: bool
) -> Candidate:
    if not faces:
        raise RecogndError("no face", Code.NO_FACE)
    rivals = [face for face in faces if face.width >= COMPARABLE_WIDTH * faces[0].width]
    rivals.sort(key=lambda face: face.detection.box.x)
    if choice is None and len(rivals) > 1:
        raise RecogndError(
            f"{len(rivals)} faces of similar size; crop the picture, "
            "or choose one with --face N, counting from the left",
            Code.SEVERAL_FACES,
            count=len(rivals),
        )
    index = (choice or 1) - 1
    if index >= len(rivals):
        missing = f"there is no face {choice} among the {len(rivals)} in the foreground"
        raise RecogndError(missing, Code.NO_FACE)
    face = rivals[index]
    merit, flaw = assess_still(face)
    # A poor photo can be replaced. A camera's view is how the person will be seen again.
    if problem := (None if merit else flaw) if is_video else enrolment_flaw(face):
        raise RecogndError(f"the face is {problem}", Code.POOR_FACE, flaw=problem)
    photo = Photo(digest_of(picture, index), *Portrait.cut(picture, face.detection).encode())
    return Candidate(photo, stages, merit, face.detection.box, bool(flaw))


def _commonest(refusals: Sequence[RecogndError]) -> RecogndError:
    counts = Counter(map(str, refusals))
    return max(refusals, key=lambda refusal: counts[str(refusal)])


def _main_person(candidates: list[Candidate], matcher: Matcher) -> list[Candidate]:
    """Leave out passers-by, and refuse a video that is shared between people."""
    if len(candidates) == 1:
        return candidates

    def like(one: Candidate) -> list[int]:
        scores = (
            matcher.likeness(other.vectors, one.vectors, same_scene=True) for other in candidates
        )
        return [at for at, score in enumerate(scores) if score is None or score >= SAME_PERSON]

    main = max(map(like, candidates), key=len)
    # A face that stays in the main person's place until they are seen again is theirs, behind
    # a hand or a cup. It is not enrolled, but is no second person either.
    covered = sum(
        after - before - 1
        for before, after in pairwise(main)
        if all(starmap(_same_place, pairwise(candidates[before : after + 1])))
    )
    if len(main) + covered < MAIN_PERSON_SHARE * len(candidates) or len(main) <= covered:
        raise RecogndError("it seems to show more than one person, or a face that is often covered")
    return [candidates[at] for at in main]


def _same_place(one: Candidate, other: Candidate) -> bool:
    return bool(one.place and other.place and one.place.overlap(other.place) >= SAME_PLACE)


def digest_of(picture: Image, face: int = 0) -> str:
    return f"{hashlib.sha256(np.ascontiguousarray(picture).data).hexdigest()[:32]}-{face}"
