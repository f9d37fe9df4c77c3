"""Refitting an extractor to a user's faces, and calibrating the result on other people."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recognd.capture.folders import people_in
from recognd.evaluation.survey import Shot, shots_in, survey
from recognd.evaluation.trials import Protocol, largest_gallery, run_trials
from recognd.fitting.calibrate import CONDITIONS, Calibrator, crowd_of
from recognd.fitting.imitated import groups_in_conditions
from recognd.fitting.recipes import Seen, carried_over, tightened
from recognd.host.guard import GuardedExtractor
from recognd.host.options import context_for
from recognd.host.runtimes import placed
from recognd.plugin import Arrays, Extractor
from recognd.protocol.errors import RecogndError, describe
from recognd.recognition import fitted
from recognd.recognition.calibration_file import calibration_path, write_calibration
from recognd.recognition.fusion import Member

MOST_PHOTOS = 20_000
"""Their aligned faces are all in memory at once, at 38 kB each."""
PEOPLE_TO_SPLIT = 15
"""From this many, every third is kept out of training, to calibrate and compare on."""


@dataclass(frozen=True)
class Split:
    taught: list[Shot]
    held_out: list[Shot]


def read_split(tree: Path, calibrator: Calibrator) -> Split:
    if (photos := sum(map(len, people_in(tree).values()))) > MOST_PHOTOS:
        raise RecogndError(f"{tree} has {photos} files, and training takes at most {MOST_PHOTOS}")
    shots = shots_in(tree, calibrator.stages.finder, calibrator.progress("photos read"))
    usable = [shot for shot in shots if shot.face is not None]
    people = list(dict.fromkeys(shot.person for shot in usable))
    if len(people) < 2:
        raise RecogndError(f"training needs several people, and {tree} has {len(people)} usable")
    held_out = set(people[2::3] if len(people) >= PEOPLE_TO_SPLIT else ())
    return Split(
        [shot for shot in usable if shot.person not in held_out],
        [shot for shot in usable if shot.person in held_out],
    )


def train(name: str, split: Split, calibrator: Calibrator) -> Member:
    """Replace an extractor's model. If any step fails, the old one stays in use."""
    settings, plugin = calibrator.stages.settings, calibrator.stages.extractors[name].plugin
    arrays = _fit(plugin, split.taught)
    context = context_for(settings, name, arrays)
    with placed(calibrator.stages.placement):
        extractor = GuardedExtractor(type(plugin), context)
    signature = fitted.signature_of(extractor, context)
    old = calibrator.stages.members.get(name)
    if old and signature.matches(calibrator.stages.signatures[name]):
        return old

    # Those held out matter most when the folder holds the sample people themselves.
    if old:
        unseen = [shots for shots in (calibrator.samples, split.held_out) if shots]
        before, after = (_seen_by(model, unseen) for model in (old.extractor, extractor))
        calibration = carried_over(old.calibration, before, after)
    else:
        calibration = calibrator.on_samples(extractor)
        if split.held_out:
            calibration = tightened(calibration, crowd_of(split.held_out, extractor))
    path = calibration_path(settings.state_dir, name, signature)
    write_calibration(path, signature, calibration)
    fitted.write_training(fitted.training_path(settings.state_dir, name), arrays)
    return Member(extractor, calibration, "")


def residents_named(member: Member, shots: Sequence[Shot], rate: float) -> float | None:
    """Measure on people who were not trained on, if there are enough of them."""
    if not shots:
        return None
    name = member.extractor.name
    faces = survey(shots, {name: member.extractor})
    photos = min(Protocol.photos, max(int(np.median(faces.photos)) // 2, 1))
    if not (people := min(largest_gallery(faces, photos), Protocol.people)):
        return None
    return run_trials(faces, {name: member}, rate, Protocol(people, photos)).residents_named.rate


def _seen_by(extractor: GuardedExtractor, cameras: Sequence[Sequence[Shot]]) -> Seen:
    groups = groups_in_conditions(extractor, cameras[0], CONDITIONS)
    return Seen([crowd_of(shots, extractor) for shots in cameras], np.vstack(list(groups)))


def _fit(plugin: Extractor, shots: Sequence[Shot]) -> Arrays:
    faces = np.stack([shot.face for shot in shots if shot.face is not None])
    labels = np.unique([shot.person for shot in shots], return_inverse=True)[1]
    try:
        arrays = {str(key): np.asarray(array) for key, array in plugin.train(faces, labels).items()}
    except Exception as error:
        raise RecogndError(describe(error)) from None
    if not arrays or any(array.dtype.hasobject for array in arrays.values()):
        raise RecogndError("its `train` must return named arrays of numbers")
    return arrays
