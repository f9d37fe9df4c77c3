"""Every set, as one detector and all the extractors see it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks import people
from benchmarks.accuracy import conditions
from recognd.cli.table import table_lines
from recognd.evaluation.survey import Survey, survey
from recognd.evaluation.trials import Outcome, Protocol, largest_gallery, run_trials
from recognd.plugin import Image
from recognd.recognition.fusion import Member
from recognd.settings import Recognition

RATE = Recognition().false_accept_rate
CHILDREN = "children"
PAINTERS = {each.__name__.replace("_", " "): each for each in conditions.ALL}
IN_VIEW = ["upside down", *(name for name, each in PAINTERS.items() if each in conditions.IN_VIEW)]
"""The conditions that the calibrations are fitted to."""
ENROLMENTS = 600
"""Each figure averages over as many galleries as make up this many residents, within limits."""

Team = Mapping[str, Member]


class Bench:
    def __init__(self, data: Path, models: Path, detector: str, aside: bool) -> None:
        self.data, self.aside = data, aside
        self.stages = people.new_stages(models, detector, [*people.PAPERS, "onnx"])
        members = self.stages.members
        self.teams = {"papers": {name: members[name] for name in people.PAPERS}, "SFace": members}
        self.faces = cache(self._faces)

    def photos(self, name: str) -> Iterator[tuple[str, Image]]:
        """A set by its folder's name, or georgia-tech under a condition."""
        if name == CHILDREN:
            yield from people.photos_of(
                self.data / "fgnet", aside=self.aside, ages=people.CHILDHOOD
            )
        elif name == "upside down":
            for person, photo in self.photos("georgia-tech"):
                yield person, cv2.rotate(photo, cv2.ROTATE_180)
        elif name in PAINTERS:
            for person, photo in self.photos("georgia-tech"):
                faces = self.stages.finder.in_photo(photo)
                yield (
                    person,
                    conditions.painted(photo, faces[0], PAINTERS[name]) if faces else photo,
                )
        else:
            yield from people.photos_of(self.data / name, aside=self.aside)

    def _faces(self, name: str) -> Survey:
        finder = self.stages.finder
        if name == "fiw":
            shots = people.family_shots(self.data, finder, aside=self.aside)
        else:
            shots = people.shots_of(self.photos(name), finder)
        return survey(shots, self.stages.extractors)


def measure(faces: Survey, team: Team, enrolled: int = 10, photos: int = 5) -> Outcome:
    enrolled = min(enrolled, largest_gallery(faces, photos))
    galleries = int(np.clip(ENROLMENTS // enrolled, 20, 100))
    return run_trials(faces, team, RATE, Protocol(enrolled, photos, galleries))


def percent(share: float, digits: int = 1) -> str:
    return f"{100 * share:.{digits}f}"


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    print("\n".join(["", title, *table_lines(rows)]), flush=True)
