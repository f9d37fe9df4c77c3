"""The public sets, and the third of their people that nothing is fitted or tuned to."""

import csv
import hashlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from recognd.capture.folders import people_in
from recognd.capture.photos import load_photo
from recognd.evaluation.survey import Shot, shot_of
from recognd.plugin import Image, Labels
from recognd.recognition.stages import Stages
from recognd.settings import Recognition, Settings
from recognd.vision.finder import Finder

PAPERS = ["fpca", "lfa"]
DETECTORS = ("yunet", "haar")
RELATIVES_PHOTOS = 6
CHILDHOOD = range(3, 13)


def is_set_aside(person: str) -> bool:
    """A family of `fiw` goes one way or the other as a whole."""
    return hashlib.sha256(person.partition("_MID")[0].encode()).digest()[1] % 3 == 0


def photos_of(
    tree: Path, *, aside: bool | None, most: int | None = None, ages: range | None = None
) -> Iterator[tuple[str, Image]]:
    """Yield the photos of those set aside, of the others, or with None of all."""
    for person, files in people_in(tree).items():
        if aside in (None, is_set_aside(person)):
            # FG-NET's files are named like 001A05.jpg, for an age of 5.
            chosen = [file for file in files if ages is None or int(file.stem[4:6]) in ages]
            for file in chosen[:most]:
                yield person, load_photo(file)[0]


def shots_of(
    photos: Iterator[tuple[str, Image]],
    finder: Finder,
    change: Callable[[Image], Image] = np.asarray,
) -> list[Shot]:
    return [shot_of(person, change(photo), finder) for person, photo in photos]


def family_shots(data: Path, finder: Finder, *, aside: bool) -> list[Shot]:
    def padded(crop: Image) -> Image:
        return cv2.copyMakeBorder(crop, *[len(crop) // 3] * 4, cv2.BORDER_REPLICATE)

    return shots_of(photos_of(data / "fiw", aside=aside, most=RELATIVES_PHOTOS), finder, padded)


def related_by_blood(data: Path, people: list[str]) -> Labels:
    """Return a (people, people) table."""
    index, related = {name: at for at, name in enumerate(people)}, np.zeros([len(people)] * 2, bool)
    with (data / "fiw-labels" / "related.csv").open() as file:
        for couple in csv.reader(file):
            one, other = (index.get(name.replace("\\", "_")) for name in couple)
            if one is not None and other is not None:
                related[one, other] = related[other, one] = True
    return related


def new_stages(models: Path, detector: str, extractors: list[str], **more: Any) -> Stages:
    """The stages of a new installation, whatever has been trained on this machine."""
    with tempfile.TemporaryDirectory() as folder:
        state, recognition = Path(folder), Recognition(detector=detector, extractors=extractors)
        return Stages(
            Settings(
                state_dir=state,
                runtime_dir=state,
                models_dir=models,
                recognition=recognition,
                **more,
            )
        )
