"""Make the calibrations that the fpca, lfa and onnx plugins ship.

python -m training.calibration DATA MODELS_DIR

Run it after any change to their models, to a detector or to alignment.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import people
from recognd.evaluation.survey import Shot, sample_shots, survey
from recognd.fitting.crowd import Crowd
from recognd.fitting.imitated import groups_in_conditions, imitated_cameras
from recognd.fitting.recipes import Measurements, fit_calibration, trials_of
from recognd.fitting.subspace import fit_subspace
from recognd.host.guard import GuardedExtractor
from recognd.recognition.calibration import Calibration
from recognd.recognition.calibration_file import write_calibration
from recognd.system.native import prepare_native_libraries

CAMERAS = ("georgia-tech", "faces94", "lfw-dev")
"""Besides the sample faces."""
SHRINKAGE = 0.03


@dataclass(frozen=True)
class Recipe:
    """Each value was chosen on the people who are not set aside, to meet the stated rates there."""

    conditions: int
    axes: int
    emphasis: float
    children: float
    """Their weight in the subspace, where all the random conditions together weigh 1."""
    compensation: float
    margin: float
    below_floor: float


PAPERS = Recipe(2000, 56, 0.25, children=0.03, compensation=2.65, margin=0.2, below_floor=0.035)
SFACE = Recipe(800, 24, 0.1, children=0.012, compensation=1.1, margin=0.3, below_floor=0.012)
RECIPES = {"fpca": PAPERS, "lfa": PAPERS, "onnx": SFACE}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sets that docs/accuracy.md lists")
    parser.add_argument("models", type=Path, help="the folder that holds YuNet and SFace")
    arguments = parser.parse_args()
    prepare_native_libraries()
    stages = people.new_stages(arguments.models, "yunet", list(RECIPES))
    haar = people.new_stages(arguments.models, "haar", people.PAPERS).finder
    data, shots = arguments.data, {}
    for label, finder in (("", stages.finder), ("haar ", haar)):
        shots[f"{label}orl"] = list(sample_shots(finder, lambda done, total: None))
        for name in CAMERAS[: 2 if label else None]:
            shots[label + name] = people.shots_of(
                people.photos_of(data / name, aside=False), finder
            )
    others = {
        "ordinary": people.photos_of(data / "lfw-train", aside=None, most=2),
        "children": people.photos_of(data / "fgnet", aside=False, ages=people.CHILDHOOD),
        "all ages": people.photos_of(data / "fgnet", aside=False),
    }
    sets = {name: people.shots_of(photos, stages.finder) for name, photos in others.items()}
    sets["families"] = people.family_shots(data, stages.finder, aside=False)
    for name, extractor in stages.extractors.items():
        calibration = calibrate(extractor, RECIPES[name], shots, sets, data)
        path = extractor.plugin.calibration
        assert path, f"{name} ships no calibration"
        write_calibration(path, stages.signatures[name], calibration)
        print(f"{path}: strength {calibration.strength:.2f}")


def calibrate(
    extractor: GuardedExtractor,
    recipe: Recipe,
    cameras: Mapping[str, Sequence[Shot]],
    sets: Mapping[str, Sequence[Shot]],
    data: Path,
) -> Calibration:
    surveys = {
        name: survey(shots, {extractor.name: extractor})
        for name, shots in {**cameras, **sets}.items()
    }
    crowds = {name: Crowd.of(faces, extractor) for name, faces in surveys.items()}
    groups = list(groups_in_conditions(extractor, sets["ordinary"], recipe.conditions))
    weights = np.append(np.full(len(groups), 1 / len(groups)), recipe.children)
    groups.append(crowds["children"].vectors)
    conditions = fit_subspace(
        crowds["ordinary"].vectors, groups, recipe.axes, SHRINKAGE, recipe.emphasis, weights
    )
    imitated = imitated_cameras(crowds["georgia-tech"], cameras["georgia-tech"], 60)
    related = people.related_by_blood(data, surveys["families"].people)
    families = replace(crowds["families"], couples=related)
    measured = Measurements(
        conditions,
        crowds["orl"],
        cameras=[trials_of([crowds[name]], conditions) for name in cameras],
        hard=[trials_of([crowds["all ages"]], conditions)],
        mismatched=[trials_of((mismatched for _, mismatched in imitated), conditions)],
        # A threshold that kept relatives out would leave the papers' extractors few residents.
        relatives=trials_of([families], conditions) if recipe is SFACE else None,
    )
    return fit_calibration(measured, recipe.margin, recipe.below_floor, [recipe.compensation])


if __name__ == "__main__":
    main()
