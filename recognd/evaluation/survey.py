"""From labelled photos to vectors, keeping count of the faces that were missed or skipped."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from recognd.capture.folders import is_clip, people_in
from recognd.capture.photos import NotAPhoto, load_photo
from recognd.gallery.enrolment import COMPARABLE_WIDTH
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Image, Labels
from recognd.protocol.errors import RecogndError
from recognd.recognition.stages import Vectors
from recognd.vision import samples
from recognd.vision.finder import Finder
from recognd.vision.geometry import whole
from recognd.vision.quality import assess_still, enrolment_flaw

Progress = Callable[[int, int], None]

BATCH = 16


@dataclass(frozen=True)
class Shot:
    """One photo of a person: their aligned face, or why there is none."""

    person: str
    face: Image | None = None
    skipped: str = ""
    enrollable: bool = True


@dataclass(frozen=True)
class Survey:
    """Arrays with a row for each usable face, in the order of each person's photos."""

    people: list[str]
    photos: Labels
    """How many each person has, usable or not."""
    labels: Labels
    places: Labels
    """Which of the person's photos it is, from 0."""
    enrollable: Labels
    vectors: Vectors
    skipped: Counter[str]


def shots_in(tree: Path, finder: Finder, progress: Progress) -> Iterator[Shot]:
    files = [(person, file) for person, files in people_in(tree).items() for file in files]
    for done, (person, file) in enumerate(files, 1):
        progress(done, len(files))
        if is_clip(file):
            continue
        try:
            photo = load_photo(file)[0]
        except NotAPhoto:
            continue
        except RecogndError:
            yield Shot(person, skipped="unreadable")
        else:
            yield shot_of(person, photo, finder)


def sample_shots(finder: Finder, progress: Progress) -> Iterator[Shot]:
    for person in samples.PEOPLE:
        for photo in samples.PHOTOS:
            yield shot_of(f"sample {person}", samples.sample_photo(person, photo), finder)
        progress(person, len(samples.PEOPLE))


def shot_of(person: str, photo: Image, finder: Finder) -> Shot:
    """Take the most central of a photo's large faces to be the person's."""
    faces = finder.in_photo(photo)
    if not faces:
        return Shot(person, skipped="no face")
    subject = min(
        (face for face in faces if face.width >= COMPARABLE_WIDTH * faces[0].width),
        key=lambda face: math.dist(face.detection.box.centre, whole(photo).centre),
    )
    if not (quality := assess_still(subject)).merit:
        return Shot(person, skipped=str(quality.flaw))
    return Shot(person, subject.pixels, enrollable=not enrolment_flaw(subject))


def survey(shots: Iterable[Shot], extractors: Mapping[str, GuardedExtractor]) -> Survey:
    """Run extractors on shots as they come, so that only the vectors stay in memory."""
    people: dict[str, int] = {}
    photos: Counter[str] = Counter()
    skipped: Counter[str] = Counter()
    rows: list[tuple[int, int, bool]] = []

    def faces() -> Iterator[Image]:
        for shot in shots:
            label = people.setdefault(shot.person, len(people))
            if shot.face is None:
                skipped[shot.skipped] += 1
            else:
                rows.append((label, photos[shot.person], shot.enrollable))
                yield shot.face
            photos[shot.person] += 1

    parts = [
        {name: extractor.extract(batch) for name, extractor in extractors.items()}
        for batch in _batches(faces())
    ]
    if not rows:
        raise RecogndError(f"found no usable face in {photos.total()} photos")
    labels, places, enrollable = map(np.array, zip(*rows, strict=True))
    vectors = {name: np.concatenate([part[name] for part in parts]) for name in extractors}
    counts = np.array(list(photos.values()))
    return Survey(list(people), counts, labels, places, enrollable, vectors, skipped)


def _batches(faces: Iterator[Image]) -> Iterator[Image]:
    while batch := list(islice(faces, BATCH)):
        yield np.stack(batch)
