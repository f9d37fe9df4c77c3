"""Measure residents and strangers named, leaving one camera out. docs/accuracy.md explains it.

python benchmarks/accuracy.py DATA MODELS_DIR NETWORK.onnx [--peers PYTHON]
"""

import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np

from recognd.capture.folders import people_in
from recognd.capture.photos import load_photo
from recognd.cli.output import Progress
from recognd.cli.table import table_lines
from recognd.evaluation import trials
from recognd.evaluation.survey import Shot, Survey, sample_shots, shot_of, shots_in, survey
from recognd.evaluation.trials import Outcome, Protocol, run_trials
from recognd.fitting.calibrate import on_samples
from recognd.fitting.cameras import lamplit
from recognd.fitting.recipes import as_pair
from recognd.fitting.strangers import Crowd
from recognd.recognition.evidence import MAX_SAMPLES
from recognd.recognition.stages import Member, Stages
from recognd.recognition.visit import CLEAR_MARGIN, SAMPLES_TO_NAME
from recognd.settings import Recognition, Settings
from recognd.system.native import prepare_native_libraries

EXISTING = click.Path(exists=True, path_type=Path)
DETECTORS = ("yunet", "haar")
PAIR = ("fpca", "lfa")
CAMERAS = ("orl", "georgia-tech", "faces94")
SMALL, LAMPLIT = "georgia-tech-50px", "georgia-tech-lamplit"
SMALL_SCALE = 0.39
SETS = ("georgia-tech", "lfw-dev", "faces94", SMALL, LAMPLIT)
RATE = Recognition().false_accept_rate
MANY_PHOTOS = {"georgia-tech": 14, "lfw-dev": 20, "faces94": 9, SMALL: 14, LAMPLIT: 14}
ENROLMENTS = 600
"""Each figure averages over as many galleries as make up this many residents, within limits."""

Team = Mapping[str, Member]


class Bench:
    """Every set, as one detector and all the extractors see it."""

    def __init__(self, data: Path, models: Path, network: Path, detector: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            settings = Settings(
                state_dir=Path(folder),
                runtime_dir=Path(folder),
                models_dir=models,
                recognition=Recognition(detector=detector, extractors=[*PAIR, "onnx"]),
                plugins={"onnx": {"model": str(network.resolve())}},
            )
            self.stages = Stages(settings)
        finder, extractors = self.stages.finder, self.stages.extractors
        samples = list(sample_shots(finder, Progress("samples")))
        self.indoors = list(shots_in(data / "georgia-tech", finder, Progress("georgia-tech")))
        shots = {
            "orl": samples,
            "georgia-tech": self.indoors,
            **{
                name: shots_in(data / name, finder, Progress(name))
                for name in ("lfw-dev", "faces94")
            },
            SMALL: self._shrunk(data / "georgia-tech"),
            LAMPLIT: (
                shot if shot.skipped else replace(shot, face=lamplit(shot.face))
                for shot in self.indoors
            ),
        }
        self.sets = {name: survey(each, extractors) for name, each in shots.items()}
        calibration = on_samples(extractors["onnx"], samples, Progress("calibrating"))
        self.network = {"onnx": Member(extractors["onnx"], calibration, "")}

    def crowds(self, name: str) -> list[Crowd]:
        return [Crowd.of(self.sets[name], self.stages.extractors[each]) for each in PAIR]

    def _shrunk(self, tree: Path) -> Iterator[Shot]:
        for person, files in people_in(tree).items():
            for file in files:
                scale = {"fx": SMALL_SCALE, "fy": SMALL_SCALE, "interpolation": cv2.INTER_AREA}
                small = cv2.resize(load_photo(file)[0], None, **scale)
                jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
                yield shot_of(person, cv2.imdecode(jpeg, cv2.IMREAD_COLOR), self.stages.finder)


@click.command(help=__doc__)
@click.argument("data", type=EXISTING)
@click.argument("models_dir", type=EXISTING)
@click.argument("network", type=EXISTING)
@click.option("--peers", type=EXISTING, help="A Python that has cv2.face and face_recognition.")
def main(data: Path, models_dir: Path, network: Path, peers: Path | None) -> None:
    prepare_native_libraries()
    benches = {detector: Bench(data, models_dir, network, detector) for detector in DETECTORS}
    papers = {name: calibrated_without(name, benches) for name in SETS}
    print_named(benches, papers)
    print_fusion(benches, papers)
    if peers:
        print_peers(benches["yunet"], papers["georgia-tech"], data / "georgia-tech", peers)


def calibrated_without(left_out: str, benches: Mapping[str, Bench]) -> Team:
    cameras = [name for name in CAMERAS if not left_out.startswith(name)]
    crowds = [bench.crowds(name) for bench in benches.values() for name in cameras]
    return {
        crowd.extractor.name: Member(crowd.extractor, calibration, "")
        for crowd, calibration in zip(crowds[0], as_pair("pair", crowds), strict=True)
    }


def measure(faces: Survey, team: Team, people: int = 10, photos: int = 5) -> Outcome:
    people = min(people, trials.largest_gallery(faces, photos))
    galleries = int(np.clip(ENROLMENTS // people, 20, 100))
    return run_trials(faces, team, RATE, Protocol(people, photos, galleries))


def print_named(benches: Mapping[str, Bench], papers: Mapping[str, Team]) -> None:
    print("Residents named / strangers named, in %. `max` leaves one stranger, or all who have")
    print("too few photos. `many` is", MANY_PHOTOS)
    sizes = {"1": 1, "10": 10, "max": 10**6}
    rows = [["set", "detector", "extractors", "photos", *(f"{n} people" for n in sizes), "visits"]]
    for name in SETS:
        for detector, bench in benches.items():
            faces = bench.sets[name]
            for label, team in {
                "papers": papers[name],
                "network": {**papers[name], **bench.network},
            }.items():
                for photos in (1, 5, MANY_PHOTOS[name]):
                    outcomes = (measure(faces, team, size, photos) for size in sizes.values())
                    cells = [
                        _cell(o.residents_named.rate, o.strangers_named.rate) for o in outcomes
                    ]
                    cells.append(_cell(*visits_named(faces, team)) if photos == 5 else "")
                    rows.append([name, detector, label, str(photos), *cells])
    print("\n".join(table_lines(rows)), flush=True)


def visits_named(faces: Survey, team: Team) -> tuple[float, float]:
    """Take a person's photos as one visit, which is judged anew at each face."""
    residents, strangers, protocol = [], [], Protocol()
    for gallery in trials.galleries(faces, protocol):
        matcher = trials.enrolled(faces, team, RATE, gallery, protocol.photos)
        scores = matcher.score_each(faces.vectors)
        for person in np.flatnonzero(np.bincount(faces.labels) >= SAMPLES_TO_NAME):
            is_resident = person in gallery
            seen = scores[
                (faces.labels == person) & (faces.places >= protocol.photos * is_resident)
            ]
            means = [
                seen[:end][-MAX_SAMPLES:].mean(axis=0) - CLEAR_MARGIN * (end < SAMPLES_TO_NAME)
                for end in range(1, len(seen) + 1)
            ]
            if len(means) >= SAMPLES_TO_NAME:
                names = gallery[np.argmax(means, axis=1)][matcher.names(np.array(means))]
                if is_resident:
                    residents.append(person in names)
                else:
                    strangers.append(names.size > 0)
    return float(np.mean(residents)), float(np.mean(strangers))


def print_fusion(benches: Mapping[str, Bench], papers: Mapping[str, Team]) -> None:
    print("\nEach extractor and their fusion: residents named in %, ten people, five photos.")
    print("For ORL: rank-1 of all 40 people, enrolled from their first five photos.")
    rows = [["set", "detector", *PAIR, "fused", "network", "all three"]]
    for detector, bench in benches.items():
        for name in (*SETS[:2], "orl"):
            pair = papers.get(name) or calibrated_without(name, benches)
            teams = [
                *({each: pair[each]} for each in PAIR),
                pair,
                bench.network,
                {**pair, **bench.network},
            ]
            faces = bench.sets[name]
            shares = [
                closed_rank_1(faces, team)
                if name == "orl"
                else measure(faces, team).residents_named.rate
                for team in teams
            ]
            rows.append([name, detector, *(f"{100 * share:.1f}" for share in shares)])
    print("\n".join(table_lines(rows)), flush=True)


def closed_rank_1(faces: Survey, team: Team) -> float:
    everyone, photos = np.arange(len(faces.people)), Protocol.photos
    faces = replace(faces, enrollable=np.ones_like(faces.enrollable))
    matcher = trials.enrolled(faces, team, RATE, everyone, photos)
    scores = matcher.score_each(faces.vectors)
    return trials.outcome_of(faces, everyone, photos, scores, matcher.names(scores)).rank_1.rate


def print_peers(bench: Bench, papers: Team, tree: Path, python: Path) -> None:
    print("\ngeorgia-tech, ten people, five photos: residents named in %, with each threshold set")
    print("afterwards to admit a share of strangers.")
    faces = bench.sets["georgia-tech"]
    outcomes = {
        "papers": measure(faces, papers),
        "network": measure(faces, bench.network),
        **{peer: peer_outcome(peer, bench, tree, python) for peer in ("lbph", "face_recognition")},
    }
    rows = [["", "rank-1", "at 1%", "at 0.1%"]]
    for name, outcome in outcomes.items():
        shares = [outcome.rank_1.rate, *outcome.named_at(np.array([0.01, 0.001]))]
        rows.append([name, *(f"{100 * share:.1f}" for share in shares)])
    print("\n".join(table_lines(rows)))


def peer_outcome(peer: str, bench: Bench, tree: Path, python: Path) -> Outcome:
    faces, protocol = bench.sets["georgia-tech"], Protocol(galleries=ENROLMENTS // 10)
    files = [str(file) for files in people_in(tree).values() for file in files]
    shots = zip(bench.indoors, files, strict=True)
    pixels, usable = zip(
        *((shot.face, file) for shot, file in shots if shot.face is not None), strict=True
    )
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "photos.npz"), Path(folder, "distances.npy")
        enrolled = faces.places < protocol.photos
        np.savez(source, faces=pixels, files=usable, labels=faces.labels, enrolled=enrolled)
        script = Path(__file__).with_name("accuracy_peers.py")
        subprocess.run([python, script, peer, source, target], check=True)
        scores = -np.load(target)
    nobody = np.zeros(len(scores), bool)
    return trials.pooled(
        [
            trials.outcome_of(faces, gallery, protocol.photos, scores[:, gallery], nobody)
            for gallery in trials.galleries(faces, protocol)
        ]
    )


def _cell(residents: float, strangers: float) -> str:
    return f"{100 * residents:5.1f} / {100 * strangers:.3f}"


if __name__ == "__main__":
    main()
