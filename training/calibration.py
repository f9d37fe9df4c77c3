"""Make the calibrations that the fpca, lfa and onnx plugins ship.

python -m training.calibration DATA MODELS_DIR

Run it after any change to their models, to a detector or to alignment.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from benchmarks import people
from benchmarks.accuracy.bench import CHILDREN, IN_VIEW, Bench
from recognd.evaluation.survey import Shot, Survey, sample_shots, survey
from recognd.fitting.crowd import Crowd
from recognd.fitting.imitated import groups_in_conditions, imitated_cameras
from recognd.fitting.recipes import Measurements, fit_calibration, trials_of
from recognd.fitting.subspace import fit_conditions, fit_variation
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Floats, Labels
from recognd.recognition.calibration import UNCALIBRATED, Calibration
from recognd.recognition.calibration_file import CalibrationFile, write_calibration
from recognd.system.native import prepare_native_libraries

CAMERAS = {"georgia-tech": 0.45, "lfw-dev": 0.35, "faces94": 0.05, "orl": 0.15}
"""Real ones, and how much their verdicts count."""
IMITATED = {"georgia-tech": 120, "lfw-dev": 40}
SHRINKAGE = 0.03


@dataclass(frozen=True)
class Recipe:
    """Each value was chosen on the people who are not set aside, to meet the stated rates there."""

    charges: str
    allowances: str
    groups: int
    """In random conditions, to find the subspace from."""
    axes: int
    emphasis: float
    risk_emphasis: float
    """A random condition weighs as much as it makes strangers alike, to this power."""
    children: float
    painted: float
    """Their weights in the subspace, where all the random conditions together weigh 1."""
    variation_axes: int
    imitated_named: float
    """Of the strangers at imitated cameras, many of which are harsher than any real one."""
    relatives_named: float
    below_floor: float
    margin: float
    hard_named: float
    """Of strangers among children, and in the painted conditions."""


PAPERS = Recipe(
    # Credit for varied photos would name more people from the web, and strangers at real doors.
    "shared variation oddness fewness probe_noise",
    "variation unfamiliarity log_mismatch youth noise coherence probe_noise",
    groups=2400,
    axes=56,
    emphasis=0.25,
    risk_emphasis=0,
    children=0.03,
    painted=0,
    variation_axes=96,
    imitated_named=0.001,
    relatives_named=0.1,  # a threshold that kept them out would leave few residents
    below_floor=0.04,
    margin=0.05,
    hard_named=0.0003,
)
SFACE = Recipe(
    "log_shared oddness length noise probe_noise",
    "mismatch youth length noise probe_noise",
    groups=1000,
    axes=44,
    emphasis=0.2,
    risk_emphasis=1,
    children=0.012,
    painted=0.005,
    variation_axes=0,
    imitated_named=0.001,
    relatives_named=0.025,
    below_floor=0.018,
    margin=0,
    hard_named=0.0007,
)
RECIPES = {"fpca": PAPERS, "lfa": PAPERS, "onnx": SFACE}


@dataclass(frozen=True)
class Imitations:
    groups: Sequence[Floats]
    cameras: Sequence[tuple[Crowd, Crowd]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of sets that docs/accuracy.md lists")
    parser.add_argument("models", type=Path, help="the folder that holds YuNet and SFace")
    arguments = parser.parse_args()
    prepare_native_libraries()
    yunet, haar = (
        Bench(arguments.data, arguments.models, name, False) for name in people.DETECTORS
    )
    sets, shots = gather(yunet, haar)
    related = people.related_by_blood(arguments.data, sets["fiw"].people)
    for name, extractor in yunet.stages.extractors.items():
        imitations = imitate(extractor, RECIPES[name], sets, shots)
        calibration = calibrate(extractor, RECIPES[name], sets, imitations, related)
        path = extractor.plugin.calibration
        assert path, f"{name} ships no calibration"
        former = msgspec.json.decode(path.read_bytes(), type=CalibrationFile).former
        write_calibration(path, yunet.stages.signatures[name], calibration, former)
        print(f"{path}: strength {calibration.strength:.2f}")


def gather(yunet: Bench, haar: Bench) -> tuple[dict[str, Survey], dict[str, list[Shot]]]:
    """Return every set's vectors, and the faces of those that are shown in random conditions."""
    finder, extractors = yunet.stages.finder, yunet.stages.extractors
    shots = {name: people.shots_of(yunet.photos(name), finder) for name in IMITATED}
    ordinary = people.photos_of(yunet.data / "lfw-train", aside=None)
    shots["ordinary"] = people.shots_of(ordinary, finder)
    sets = {name: survey(each, extractors) for name, each in shots.items()}
    for prefix, bench in (("", yunet), ("haar ", haar)):
        samples = sample_shots(bench.stages.finder, lambda done, total: None)
        sets[f"{prefix}orl"] = survey(samples, extractors)
        sets |= {prefix + name: bench.faces(name) for name in (CHILDREN, *IN_VIEW)}
    sets |= {name: yunet.faces(name) for name in ("faces94", "fgnet", "fiw")}
    return sets | {"haar georgia-tech": haar.faces("georgia-tech")}, shots


def imitate(
    extractor: GuardedExtractor,
    recipe: Recipe,
    sets: Mapping[str, Survey],
    shots: Mapping[str, Sequence[Shot]],
) -> Imitations:
    cameras = [
        camera
        for name, count in IMITATED.items()
        for camera in imitated_cameras(Crowd.of(sets[name], extractor), shots[name], count, 8)
    ]
    groups = groups_in_conditions(extractor, shots["ordinary"], recipe.groups)
    return Imitations(list(groups), cameras)


def calibrate(
    extractor: GuardedExtractor,
    recipe: Recipe,
    sets: Mapping[str, Survey],
    imitations: Imitations,
    related: Labels,
) -> Calibration:
    crowds = {name: Crowd.of(faces, extractor) for name, faces in sets.items()}
    crowds["fiw"] = replace(crowds["fiw"], couples=related)
    ordinary, groups = crowds.pop("ordinary"), imitations.groups
    fair = replace(ordinary, vectors=ordinary.vectors[sets["ordinary"].places < 2])
    seen_as = [prefix + name for prefix in ("", "haar ") for name in IN_VIEW]
    risks = _excess_likeness(fair, groups) ** recipe.risk_emphasis
    weights = np.array([*risks / risks.sum(), recipe.children, *[recipe.painted] * len(seen_as)])
    groups = [*groups, *(crowds[name].vectors for name in (CHILDREN, *seen_as))]
    conditions = fit_conditions(fair, groups, recipe.axes, SHRINKAGE, recipe.emphasis, weights)
    variation, scatter = fit_variation(ordinary, recipe.variation_axes)
    draft = msgspec.structs.replace(
        UNCALIBRATED,
        charges=dict.fromkeys(recipe.charges.split(), 0),
        allowances=dict.fromkeys(recipe.allowances.split(), 0),
        conditions=conditions,
        childhood=fit_conditions(fair, [crowds[CHILDREN].vectors], 1, 0.3),
        variation=variation,
        scatter=scatter,
    )
    trials = {name: trials_of([crowd], draft) for name, crowd in crowds.items()}
    alike, mismatched = (trials_of(each, draft) for each in zip(*imitations.cameras, strict=True))
    cameras = [trials[name] for name in (*CAMERAS, "haar georgia-tech", "haar orl")]
    hard = ["fgnet", CHILDREN, f"haar {CHILDREN}", *seen_as]
    enrolled_plain = [
        trials_of([_enrolled_from(sets["georgia-tech"], sets[name], extractor)], draft)
        for name in IN_VIEW
    ]
    measured = Measurements(
        cameras,
        worth=[*zip(cameras, CAMERAS.values(), strict=False), (alike, 0.15), (mismatched, 0.15)],
        bounds=[
            *((trials[name], recipe.hard_named) for name in hard),
            (alike, recipe.imitated_named),
            (trials["fiw"][:2], recipe.relatives_named),
            # Photos from three days show more of a family's likeness than one visit can.
            (trials["fiw"][2:], 2 * recipe.relatives_named),
        ],
        floors=[
            *((each, recipe.below_floor) for each in (*cameras, *enrolled_plain, alike)),
            *((trials[name], recipe.below_floor) for name in IN_VIEW),
            (mismatched, recipe.below_floor),
            (trials[CHILDREN], recipe.below_floor),
            (trials["fgnet"][1:2], recipe.below_floor),
            (trials["fgnet"], 0.08),  # enrolled from one baby photo, and seen at any age
        ],
    )
    return fit_calibration(draft, measured, crowds["orl"], recipe.margin)


def _excess_likeness(ordinary: Crowd, groups: Sequence[Floats]) -> Floats:
    """Return how much more alike the people in each group are than ordinary ones."""

    def likeness(faces: Floats) -> float:
        extractor = ordinary.extractor
        table = extractor.similarity(faces, extractor.as_template(faces[:, None]))
        return float(table[~np.eye(len(faces), dtype=bool)].mean())

    return (np.array([*map(likeness, groups)]) - likeness(ordinary.vectors[::5])).clip(min=0)


def _enrolled_from(plain: Survey, seen: Survey, extractor: GuardedExtractor) -> Crowd:
    """Pair each face in a condition with the plain photo that it was painted on."""
    rows = {key: row for row, key in enumerate(zip(plain.labels, plain.places, strict=True))}
    chosen = [rows[key] for key in zip(seen.labels, seen.places, strict=True)]
    return replace(Crowd.of(seen, extractor), enrolled_as=plain.vectors[extractor.name][chosen])


if __name__ == "__main__":
    main()
