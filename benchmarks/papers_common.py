"""What the papers' experiments share: their images, their baseline and their figure of merit."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recognd.capture.folders import people_in
from recognd.capture.photos import load_photo
from recognd.plugin import Floats, Labels
from recognd_subspace.channels import grey
from recognd_subspace.scatter import fisher_axes, principal_axes, scatter, unit


def arguments(description: str | None, sets: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help=f"the folder that holds {sets}")
    parser.add_argument("--pictures", type=Path, help="a folder to draw pictures in")
    return parser.parse_args()


def grey_photos(tree: Path) -> tuple[Floats, Labels]:
    """Return a set's photos as they are, with no detection, and whose each is."""
    files = [(label, file) for label, own in enumerate(people_in(tree).values()) for file in own]
    photos = np.stack([grey(load_photo(file)[0]) for _, file in files])
    return photos, np.array([label for label, _ in files])


def drawn(labels: Labels, count: int, random: np.random.Generator | None) -> Labels:
    """Mark `count` photos of each person: at random, or without a generator the first."""
    chosen = np.zeros(len(labels), bool)
    for person in np.unique(labels):
        rows = np.flatnonzero(labels == person)
        chosen[(rows if random is None else random.permutation(rows))[:count]] = True
    return chosen


def rank_1(distances: Floats, probes: Labels, gallery: Labels) -> float:
    """Return the percentage of probes whose nearest neighbour is the right person."""
    return 100 * float(np.mean(gallery[distances.argmin(axis=1)] == probes))


def fisherfaces(images: Floats, labels: Labels, components: int) -> Floats:
    """Return the c - 1 unit axes of PCA+LDA (Belhumeur, Hespanha and Kriegman 1997)."""
    centred = (images - images.mean(axis=0)).reshape(len(images), -1).astype(np.float64)
    if len(centred) < centred.shape[1]:  # Turk and Pentland's smaller eigenproblem
        principal = unit(centred.T @ principal_axes(centred @ centred.T)[1][:, :components], axis=0)
    else:
        principal = principal_axes(centred.T @ centred)[1][:, :components]
    fisher = fisher_axes(scatter(centred @ principal, labels), len(np.unique(labels)) - 1)
    return unit(principal @ fisher, axis=0)


def print_table(heading: Sequence[object], rows: Sequence[Sequence[object]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        cells = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |")
    print()
