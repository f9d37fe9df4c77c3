"""Calibrating the extractors that the settings select."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from recognd.evaluation.survey import Progress, Shot, sample_shots, shots_in, survey
from recognd.fitting.cameras import IMITATIONS
from recognd.fitting.duplicates import duplicates
from recognd.fitting.recipes import from_samples
from recognd.fitting.strangers import USUAL_PHOTOS, Crowd
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError
from recognd.recognition import fitted
from recognd.recognition.calibration import Calibration
from recognd.recognition.stages import Stages
from recognd.settings import Settings

FEWEST_SAMPLE_TEMPLATES = 40
FEWEST_PEOPLE = 3


def crowd_of(shots: Iterable[Shot], extractor: GuardedExtractor) -> Crowd:
    return Crowd.of(survey(shots, {extractor.name: extractor}), extractor)


def at_each_camera(
    extractor: GuardedExtractor, shots: Sequence[Shot], progress: Progress
) -> list[Crowd]:
    """Return people as they are, and then as each imitation of another camera shows them."""
    faces = [(shot.person, shot.face) for shot in shots if shot.face is not None]
    cameras: list[Callable[[Image], Image]] = [np.asarray, *IMITATIONS]

    def seen_by(camera: int) -> Iterable[Shot]:
        for done, (person, face) in enumerate(faces, camera * len(faces) + 1):
            yield Shot(person, cameras[camera](face))
            progress(done, len(cameras) * len(faces))

    return [crowd_of(seen_by(camera), extractor) for camera in range(len(cameras))]


def on_samples(
    extractor: GuardedExtractor, samples: Sequence[Shot], progress: Progress
) -> Calibration:
    plain, *imitations = at_each_camera(extractor, samples, progress)
    if len(plain.albums(USUAL_PHOTOS)) < FEWEST_SAMPLE_TEMPLATES:
        raise RecogndError(f"the detector finds only {len(plain.labels)} usable sample faces")
    return from_samples(plain, imitations)


def stages_for(settings: Settings, only: str | None) -> Stages:
    """Load the selected extractors, or one of them, whether it is selected or not."""
    if only:
        settings = replace(settings, recognition=replace(settings.recognition, extractors=[only]))
    stages = Stages(settings)
    if not stages.extractors:
        raise RecogndError("no extractor is usable; `recognd plugins list` says why")
    return stages


class Strangers(NamedTuple):
    """The people in a user's folder, as each extractor sees them."""

    crowds: dict[str, Crowd]
    people: int
    duplicates: list[tuple[str, str]]
    """The second of each is left out."""


class Calibrator:
    def __init__(
        self, stages: Stages, progress: Callable[[str], Progress], *, afresh: bool = False
    ) -> None:
        """`afresh` passes over calibrations that were made on this device."""
        self.stages, self.progress = stages, progress
        self.existing = {name: member.calibration for name, member in stages.members.items()}
        if afresh:
            shipped = {
                name: fitted.read_calibration(extractor.plugin.calibration, stages.signatures[name])
                for name, extractor in stages.extractors.items()
            }
            self.existing = {name: file.calibration for name, file in shipped.items() if file}
        self._made: dict[str, Calibration] = {}

    def baseline(self, name: str) -> Calibration:
        """Return the existing calibration, or else make one from the sample faces."""
        if name not in self.existing | self._made:
            self._made[name] = self.on_samples(self.stages.extractors[name])
        return (self.existing | self._made)[name]

    def on_samples(self, extractor: GuardedExtractor) -> Calibration:
        return on_samples(extractor, self.samples, self.progress(f"calibrating {extractor.name}"))

    def strangers_in(self, tree: Path) -> Strangers:
        extractors = self.stages.extractors
        faces = survey(shots_in(tree, self.stages.finder, self.progress("photos read")), extractors)
        crowds = {
            name: _require_people(Crowd.of(faces, extractor), tree)
            for name, extractor in extractors.items()
        }
        judge = max(crowds, key=lambda name: self.baseline(name).strength)
        twice = duplicates(crowds[judge], self.baseline(judge))
        crowds = {
            name: crowd.without([other for _, other in twice]) for name, crowd in crowds.items()
        }
        named = [(faces.people[one], faces.people[other]) for one, other in twice]
        return Strangers(crowds, _require_people(crowds[judge], tree).people, named)

    def path(self, name: str) -> Path:
        state_dir = self.stages.settings.state_dir
        return fitted.calibration_path(state_dir, name, self.stages.signatures[name])

    def keep(self, name: str, calibration: Calibration) -> None:
        fitted.write_calibration(self.path(name), self.stages.signatures[name], calibration)

    @cached_property
    def samples(self) -> list[Shot]:
        return list(sample_shots(self.stages.finder, self.progress("sample people read")))


def _require_people(crowd: Crowd, tree: Path) -> Crowd:
    if crowd.people < FEWEST_PEOPLE:
        raise RecogndError(
            f"calibration needs usable faces of {FEWEST_PEOPLE} different people, "
            f"and {tree} has {crowd.people}"
        )
    return crowd
