"""Repeat the block LFA+LDA paper's experiment, and see what its lead over PCA+LDA depends on.

docs/papers.md discusses the results.
"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from papers_common import arguments, drawn, grey_photos, print_table, rank_1

from recognd.evaluation.survey import shots_in
from recognd.plugin import Context, Floats, Labels
from recognd.vision.finder import Finder
from recognd_haar import Haar
from recognd_lfa import method
from recognd_lfa.published import NOISE, PER_BLOCK, SIDE
from recognd_subspace.channels import grey, resized, standardised
from recognd_subspace.scatter import Scatter, fisher_axes, principal_axes, scatter, unit

TRAINING_PEOPLE = 34
SPLITS = 5
GALLERIES = 10
COMPONENTS = (50, 100, 150, 200, 400)
PAPERS_NOISE = 0.25
CONTRAST = 50
"""A face's usual spread of grey levels. Dividing by it keeps n's meaning on raw pixels."""
POSE, LIGHT = np.s_[:15], np.s_[-28:-6]
"""Where the paper's subsets lie among each PIE person's photos: 1,020 and 1,496 in all."""
KERNELS_AT = (3, 8), (17, 16), (7, 24), (19, 5), (29, 16)
"""Row and column of a brow, the nose, an eye, a cheek and the jaw."""
SETS = ("PIE light", "PIE pose", "ORL", "Georgia Tech", "Yale B")
LFA, BASELINE, EUCLIDEAN = "LFA+LDA", "PCA+LDA", "PCA+LDA, Euclidean"

Set = tuple[Floats, Labels]


class Setup(NamedTuple):
    all_of_pie: bool = False
    standardise: bool = False

    def vectors(self, photos: Floats, labels: Labels) -> Set:
        small = (resized(photo, SIDE, SIDE) for photo in photos)
        scaled = [standardised(each) if self.standardise else each / CONTRAST for each in small]
        return np.reshape(scaled, (len(photos), -1)), labels


class Result(NamedTuple):
    components: int
    scores: Floats
    """Rank-1, as (splits, sets)."""


PAPERS = Setup()
STEPS = {
    Setup(all_of_pie=True, standardise=True): "All of PIE, standardised pixels",
    Setup(standardise=True): "The paper's subsets of PIE",
    PAPERS: "Raw pixels: the paper's protocol",
}


def cropped_like_pie(tree: Path) -> Set:
    """Align whole heads, and crop them so that eyes and mouth lie where PIE has them."""
    shots = shots_in(tree, Finder(Haar(Context())), lambda done, total: None)
    found = [(grey(shot.face), shot.person) for shot in shots if shot.face is not None]
    faces, people = map(np.array, zip(*found, strict=True))
    return faces[:, 36:112, 18:94], people


def subset(labels: Labels, places: slice) -> Labels:
    """Mark the photos that lie at the given places among each person's own."""
    rows = [np.flatnonzero(labels == person)[places] for person in np.unique(labels)]
    return np.isin(np.arange(len(labels)), rows)


def projections(spread: Scatter, ablate: bool) -> dict[tuple[str, int], Floats]:
    """Return axes, by the method's name and the number of principal components that it keeps."""

    def blockwise(kernels: Floats, per_block: int = PER_BLOCK) -> Floats:
        return method.projection(spread, kernels, (SIDE, SIDE), per_block, shrinkage=0)

    values, principal = principal_axes(spread.total)
    axes = {}
    for count in COMPONENTS:
        fisher = principal[:, :count] @ fisher_axes(spread.along(principal[:, :count]), count)
        fisherfaces = unit(fisher[:, : TRAINING_PEOPLE - 1], axis=0)
        axes[BASELINE, count] = axes[EUCLIDEAN, count] = fisherfaces
        if ablate:
            axes["PCA+LDA, every axis kept", count] = fisher
    local = method.kernels(spread.total, NOISE)
    variants = {LFA: blockwise(local)}
    if ablate:
        printed = (principal / (values + PAPERS_NOISE**2) / np.sqrt(values)) @ principal.T
        variants |= {
            "LFA+LDA, 2 features a block": blockwise(local, per_block=2),
            "LFA+LDA, pixels for kernels": blockwise(np.eye(SIDE**2)),
            "LFA+LDA, n=0.25": blockwise(method.kernels(spread.total, PAPERS_NOISE)),
            "LFA+LDA, n=0.25, printed filter": blockwise(printed),
        }
    return axes | {(name, SIDE**2): own for name, own in variants.items()}


def one_photo_rank_1(features: Floats, labels: Labels, euclidean: bool) -> float:
    """Average over galleries of one photo a person, the same ones for every method."""
    if not euclidean:  # on unit vectors, distance ranks as normalised correlation does
        features = unit(features)
    random = np.random.default_rng(0)
    scores = []
    for gallery in (drawn(labels, 1, random) for _ in range(GALLERIES)):
        templates = features[gallery]
        distances = np.vecdot(templates, templates) - 2 * features[~gallery] @ templates.T
        scores.append(rank_1(distances, labels[~gallery], labels[gallery]))
    return float(np.mean(scores))


def experiment(setup: Setup, pie: Set, others: list[Set]) -> dict[str, Result]:
    """Return each method's result, with the number of components that does best on PIE."""
    vectors, labels = setup.vectors(*pie)
    light, pose = subset(labels, LIGHT), subset(labels, POSE)
    outside = [setup.vectors(*other) for other in others]
    random = np.random.default_rng(1)
    scores = defaultdict(list)
    for _ in range(SPLITS):
        seen = np.isin(labels, random.permutation(np.unique(labels))[:TRAINING_PEOPLE])
        train = seen & (light | pose | setup.all_of_pie)
        mean = vectors[train].mean(axis=0)
        spread = scatter(vectors[train].astype(np.float64), labels[train])
        sets = [(vectors[rows], labels[rows]) for rows in (light & ~seen, pose & ~seen)] + outside
        for (name, count), axes in projections(spread, ablate=setup == PAPERS).items():
            features = [(method.features(x - mean, axes), people) for x, people in sets]
            scores[name, count].append(
                [one_photo_rank_1(*each, euclidean=name == EUCLIDEAN) for each in features]
            )
    tried = defaultdict(list)
    for (name, count), splits in scores.items():
        tried[name].append(Result(count, np.array(splits)))
    return {name: max(own, key=lambda one: one.scores[:, :2].mean()) for name, own in tried.items()}


def lead(results: dict[str, Result], baseline: str) -> list[object]:
    """Return the baseline's components, and LFA+LDA's lead over it on each set outside PIE."""
    components, scores = results[baseline]
    points = (results[LFA].scores - scores)[:, 2:]
    return [components, *(f"{own.mean():.1f} ({own.std(ddof=1):.1f})" for own in points.T)]


def draw_kernels(vectors: Floats, labels: Labels, path: Path) -> None:
    """Draw rows of kernels, of first-layer and second-layer axes, and of PCA+LDA axes."""
    spread = scatter(vectors.astype(np.float64), labels)
    kernels = method.kernels(spread.total, NOISE)
    axes = projections(spread, ablate=False)
    local = axes[LFA, SIDE**2].T
    firsts = local[::PER_BLOCK]
    rows = [
        [kernels[:, row * SIDE + column] for row, column in KERNELS_AT],
        [*firsts[:4], local[1]],
        firsts[4:][[0, 5, 7, 10, 13]],
        axes[BASELINE, 200].T[:5],
    ]
    tiles = [[axis.reshape(SIDE, SIDE) / abs(axis).max() for axis in row] for row in rows]
    picture = np.block([[np.pad(tile, 1, constant_values=1) for tile in row] for row in tiles])
    large = np.kron(127.5 * (picture + 1), np.ones((3, 3)))
    cv2.imwrite(str(path), large.astype(np.uint8))


def main() -> None:
    options = arguments(__doc__, "pie, orl, georgia-tech and yale-b")
    pie = grey_photos(options.data / "pie")
    others = [cropped_like_pie(options.data / name) for name in ("orl", "georgia-tech")]
    others.append(grey_photos(options.data / "yale-b"))
    results = {setup: experiment(setup, pie, others) for setup in STEPS}
    papers = results[PAPERS]
    rows = [[name, count, *scores.mean(axis=0)] for name, (count, scores) in papers.items()]
    print_table(["Rank-1, %", "Components", *SETS], rows)
    leads = [[step, *lead(results[setup], BASELINE)] for setup, step in STEPS.items()]
    leads.append(["PCA+LDA compared by Euclidean distance", *lead(papers, EUCLIDEAN)])
    print_table(["Lead, points (SD)", "Components", *SETS[2:]], leads)
    if options.pictures:
        draw_kernels(*PAPERS.vectors(*pie), options.pictures / "lfa-kernels.png")


if __name__ == "__main__":
    main()
