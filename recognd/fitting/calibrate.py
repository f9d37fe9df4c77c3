"""Calibrating the extractors that the settings select."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from recognd.evaluation.survey import Progress, Shot, sample_shots, shots_in, survey
from recognd.fitting.boundaries import RARE
from recognd.fitting.crowd import USUAL_PHOTOS, Crowd
from recognd.fitting.duplicates import duplicates
from recognd.fitting.imitated import groups_in_conditions, imitated_cameras
from recognd.fitting.recipes import Measurements, fit_calibration, trials_of
from recognd.fitting.subspace import fit_conditions, fit_variation
from recognd.host.guard import GuardedExtractor
from recognd.protocol.errors import RecogndError
from recognd.recognition.calibration import UNCALIBRATED, Calibration
from recognd.recognition.calibration_file import (
    calibration_path,
    read_calibration,
    write_calibration,
)
from recognd.recognition.stages import Stages
from recognd.settings import Settings

FEWEST_SAMPLE_TEMPLATES = 40
FEWEST_PEOPLE = 3
CONDITIONS, CAMERAS = 160, 24
"""Random ones, to learn the subspace from and to try it on: 1,200 faces, or 25 s of SFace."""
MARGIN, BELOW_FLOOR = 0.8, 0.01
"""The samples are one camera, of adults. Chosen with other extractors, at other cameras."""


def crowd_of(shots: Iterable[Shot], extractor: GuardedExtractor) -> Crowd:
    return Crowd.of(survey(shots, {extractor.name: extractor}), extractor)


def on_samples(
    extractor: GuardedExtractor, samples: Sequence[Shot], progress: Progress
) -> Calibration:
    plain = crowd_of(samples, extractor)
    if len(plain.albums(USUAL_PHOTOS)) < FEWEST_SAMPLE_TEMPLATES:
        raise RecogndError(f"the detector finds only {len(plain.labels)} usable sample faces")
    groups = []
    for group in groups_in_conditions(extractor, samples, CONDITIONS):
        groups.append(group)
        progress(len(groups), CONDITIONS)
    faces, dimensions = plain.vectors.shape
    shrinkage = dimensions / (dimensions + faces)  # the longer the vectors, the less the faces show
    draft = replace(  # forty people can weigh only a few facts
        UNCALIBRATED,
        charges=dict.fromkeys(["shared", "noise", "probe_noise"], 0),
        allowances=dict.fromkeys(["unfamiliarity", "noise", "probe_noise"], 0),
        conditions=fit_conditions(plain, groups, min(dimensions // 5 + 1, 60), shrinkage),
        scatter=fit_variation(plain, 1)[1],
    )
    imitated = zip(*imitated_cameras(plain, samples, CAMERAS), strict=True)
    own, alike, mismatched = (trials_of(crowds, draft) for crowds in ([plain], *imitated))
    measured = Measurements(
        cameras=[own],
        worth=[(own, 1), (alike, 0.25)],
        bounds=[(alike, RARE)],
        floors=[(own, BELOW_FLOOR), (mismatched, 3 * BELOW_FLOOR)],
    )
    return fit_calibration(draft, measured, plain, MARGIN)


def stages_for(settings: Settings, only: str | None) -> Stages:
    """Load the selected extractors, or one of them, whether it is selected or not."""
    if only:
        settings = replace(settings, recognition=replace(settings.recognition, extractors=[only]))
    stages = Stages(settings, unfinished=True)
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
                name: read_calibration(extractor.plugin.calibration, stages.signatures[name])
                for name, extractor in stages.extractors.items()
            }
            self.existing = {name: each for name, each in shipped.items() if each}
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
        return calibration_path(state_dir, name, self.stages.signatures[name])

    def keep(self, name: str, calibration: Calibration) -> None:
        write_calibration(self.path(name), self.stages.signatures[name], calibration)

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
