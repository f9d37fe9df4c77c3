"""Measure both forms of both extractors, apart from calibration. docs/extractors.md has details."""

import argparse
import time
import timeit
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from papers_common import print_table, rank_1

from recognd.cli.output import Progress
from recognd.evaluation.survey import Survey, shots_in, survey
from recognd.host.guard import GuardedExtractor
from recognd.plugin import Context, Floats, Labels
from recognd.system.native import prepare_native_libraries
from recognd.vision.finder import Finder
from recognd_fpca import Fpca
from recognd_haar import Haar
from recognd_lfa import Lfa
from recognd_yunet import YuNet

SETS = ("lfw-dev", "georgia-tech", "faces94", "orl")
PHOTOS = 5
PER_PERSON_RATE = 1e-4
FORMS = ("published", "shipped")


class Trial:
    """A set's faces against everyone who has photos to spare, enrolled from their first five."""

    def __init__(self, faces: Survey, extractors: Mapping[str, GuardedExtractor]) -> None:
        first = faces.places < PHOTOS
        self.enrolled = np.intersect1d(np.flatnonzero(faces.photos > PHOTOS), faces.labels[first])
        self.labels, self.later = faces.labels, ~first
        self.own = faces.labels[:, None] == self.enrolled
        self._probes = faces.photos - PHOTOS
        self.untuned = np.argsort(faces.people)[1::2]
        self.scores = {}
        for name, extractor in extractors.items():
            vectors = faces.vectors[name]
            own_photos = (vectors[first & column] for column in self.own.T)
            templates = np.stack([extractor.as_template(rows) for rows in own_photos])
            self.scores[name] = extractor.similarity(vectors, templates)

    def pairs(self, people: Labels) -> Labels:
        return np.outer(np.isin(self.labels, people), np.isin(self.enrolled, people))

    def strangers(self, name: str, people: Labels) -> Floats:
        return self.scores[name][self.pairs(people) & ~self.own]

    def named(self, name: str, people: Labels, threshold: float) -> float:
        """Faces that were missed or skipped count as not named."""
        genuine = self.scores[name][self.pairs(people) & self.own & self.later[:, None]]
        photos = self._probes[np.intersect1d(people, self.enrolled)].sum()
        return float(100 * (genuine > threshold).sum() / photos)

    def rank_1(self, name: str) -> float:
        right = rank_1(-self.scores[name][self.later], self.labels[self.later], self.enrolled)
        return float(right * self.later.sum() / self._probes[self.enrolled].sum())


def fuse(trials: Mapping[str, Trial]) -> None:
    """Put scores in standard deviations of web strangers', and average the shipped forms."""
    web = trials["lfw-dev"]
    for name in list(web.scores):
        strangers = web.scores[name][~web.own]
        for trial in trials.values():
            trial.scores[name] = (trial.scores[name] - strangers.mean()) / strangers.std()
    for trial in trials.values():
        trial.scores["fused"] = (trial.scores["fpca shipped"] + trial.scores["lfa shipped"]) / 2


def accuracy(trials: Mapping[str, Trial], name: str) -> list[object]:
    row: list[object] = [name]
    for group in (lambda trial: np.unique(trial.labels), lambda trial: trial.untuned):
        threshold = max(
            np.quantile(trial.strangers(name, group(trial)), 1 - PER_PERSON_RATE, method="higher")
            for trial in trials.values()
        )
        reported = trials["georgia-tech"], trials["lfw-dev"]
        row += [trial.named(name, group(trial), threshold) for trial in reported]
    return [*row, trials["orl"].rank_1(name)]


def cost(name: str, extractor: GuardedExtractor) -> list[object]:
    face = np.random.default_rng(0).integers(0, 256, (1, 112, 112, 3), np.uint8)
    plugin = extractor.plugin
    vector = plugin.extract(face)
    jobs = partial(plugin.extract, face), partial(plugin.distance, vector, vector.repeat(10_000, 0))
    times = [min(timeit.repeat(job, timer=time.process_time, number=20)) / 20 for job in jobs]
    return [name, vector.size, *(f"{1000 * seconds:.2f}" for seconds in times)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {', '.join(SETS)}")
    parser.add_argument("models", type=Path, help="the folder that holds the YuNet file")
    parser.add_argument("--detector", choices=["yunet", "haar"], default="yunet")
    options = parser.parse_args()
    prepare_native_libraries()
    finder = Finder({"yunet": YuNet, "haar": Haar}[options.detector](Context(options.models)))
    extractors = {
        f"{factory.name} {form}": GuardedExtractor(factory, Context(table={"form": form}))
        for form in FORMS
        for factory in (Fpca, Lfa)
    }
    trials = {
        name: Trial(
            survey(shots_in(options.data / name, finder, Progress(name)), extractors), extractors
        )
        for name in SETS
    }
    fuse(trials)
    heading = ["Named, %", "georgia-tech", "lfw-dev", "georgia-tech, untuned", "lfw-dev, untuned"]
    print_table([*heading, "ORL rank-1"], [accuracy(trials, name) for name in trials["orl"].scores])
    costs = [cost(name, extractor) for name, extractor in extractors.items()]
    print_table(["Cost", "Floats", "ms a face", "ms for 10,000 templates"], costs)


if __name__ == "__main__":
    main()
