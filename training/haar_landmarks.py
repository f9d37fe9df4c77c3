"""Train the Haar detector's landmarks and confidence on faces model-labelled by YuNet.

python training/haar_landmarks.py DATA/lfw-train MODELS_DIR
"""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import click
import cv2
import numpy as np
from scipy import linalg, optimize, special

from recognd.capture.folders import files_in
from recognd.capture.photos import load_photo
from recognd.plugin import Context, Floats, Image
from recognd.vision.finder import Finder
from recognd.vision.geometry import warp
from recognd_haar import MODEL
from recognd_haar.cascade import Cascade
from recognd_haar.landmarks import MIDDLE, SPANS, average_face, describe, pose, predict
from recognd_yunet import YuNet

VIEWS_OF_A_FACE = 6
VIEWS_OF_CLUTTER = 3
RIDGE = 100.0
JUDGE_PENALTY = 5.0
FITTED, LOST = 0.08, 0.2
"""Mean landmark errors, in face widths, below which a fit is a face and above which it is not."""

random = np.random.default_rng(0)


@dataclass
class Example:
    grey: Image
    points: Floats
    truth: Floats | None
    """None where there is no face."""

    def error(self) -> float:
        if self.truth is None:
            return np.inf
        return float(np.abs(self.points - self.truth).mean() / abs(pose(self.truth)[1]))


@click.command(help=__doc__)
@click.argument("photos", type=click.Path(exists=True, path_type=Path))
@click.argument("models_dir", type=click.Path(exists=True, path_type=Path))
def main(photos: Path, models_dir: Path) -> None:
    cv2.setNumThreads(1)
    teacher = Finder(YuNet(Context(models_dir)))
    cascade = Cascade()
    examples = []
    for file in files_in(photos):
        photo = load_photo(file)[0]
        for image in (photo, cv2.flip(photo, 1)):
            faces = [face.detection.landmarks @ [1, 1j] for face in teacher.in_photo(image)]
            if faces:
                grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
                examples += [face_example(grey, faces[0]) for _ in range(VIEWS_OF_A_FACE)]
                examples += clutter_examples(grey, faces, cascade)
                examples += clutter_examples(made_up_scene(), [], cascade)
                examples.append(
                    replace(face_example(printed(grey, faces[0]), faces[0]), truth=None)
                )
    stages = []
    for span in SPANS:
        stage, features = train_stage(examples, span)
        stages.append(stage)
        errors = np.array([example.error() for example in examples])
        click.echo(f"median error {np.median(errors[np.isfinite(errors)]):.4f} face widths")
    clear = (errors < FITTED) | (errors > LOST)
    judge = logistic_regression(features[clear], errors[clear] < FITTED)
    np.savez_compressed(MODEL, stages=np.array(stages), judge=judge)


def face_example(grey: Image, truth: Floats) -> Example:
    """A face, and a guess at it that is as far off as a cascade's box or the last frame's."""
    centre, axis = pose(truth)
    spread = random.choice([0.5, 1.0, 1.3])
    middle = centre + axis * (MIDDLE + complex(*random.normal(0, 0.09 * spread, 2)))
    axis *= cmath.exp(complex(*random.normal(0, [0.14 * spread, 0.22 * spread])))
    if random.random() < 0.15:  # a picture cropped to the face
        left, top, right, bottom = abs(axis) * random.uniform(0.45, 0.8, 4)
        left, top = max(int(centre.real - left), 0), max(int(centre.imag - top - abs(axis) / 6), 0)
        grey = grey[top : int(centre.imag + bottom), left : int(centre.real + right)]
        middle, truth = middle - complex(left, top), truth - complex(left, top)
    return render(grey, middle, axis, truth)


def clutter_examples(grey: Image, faces: list[Floats], cascade: Cascade) -> Iterator[Example]:
    """Random guesses and the cascade's mistakes: backgrounds, clothes and parts of faces."""
    guesses = [
        (complex(*random.uniform(0, grey.shape[::-1])), random.uniform(18, 80) * 1j**turns)
        for turns in random.uniform(0, 4, VIEWS_OF_CLUTTER)
    ]
    guesses += map(pose, cascade.guesses(grey, random.uniform(19, 24), 80))
    for middle, axis in guesses:
        if not any(
            abs(middle - centre) < abs(width) / 2 and abs(axis / width - 1) < 0.7
            for centre, width in map(pose, faces)
        ):
            yield render(grey, middle, axis, None)


def made_up_scene() -> Image:
    """Bars, blobs and print, which rooms and clothes have more of than news photos do."""
    scene = np.full((128, 128), random.integers(256), np.uint8)
    slant = random.normal(0, 6)
    for size in np.sort(random.uniform(1.5, 8, random.integers(5, 70)) ** 2)[::-1]:
        place, level, kind = random.uniform(0, 128, 2), random.uniform(0, 255), random.random()
        if kind < 0.45:
            blob = place, size * random.uniform(0.2, 2, 2), random.uniform(0, 180)
            cv2.ellipse(scene, blob, level, -1, cv2.LINE_AA)
        elif kind < 0.85:
            bar = place, size * np.exp(random.normal(0, 1, 2)), slant
            cv2.fillConvexPoly(scene, cv2.boxPoints(bar).astype(int), level, cv2.LINE_AA)
        else:
            word = "".join(map(chr, random.integers(48, 123, 5)))
            cv2.putText(scene, word, place.astype(int), 0, size / 40, level, 1, cv2.LINE_AA)
    if random.random() < 0.5:
        scene = scene.T.copy()
    if random.random() < 0.5:  # so that symmetry alone does not make a face
        scene[:, 64:] = scene[:, 63::-1]
    return scene


def printed(grey: Image, points: Floats) -> Image:
    """A face as clothes and posters show one: in two inks, from a photo or drawn over it."""
    centre, axis = pose(points)
    width, tilt = abs(axis), np.degrees(cmath.phase(axis))
    smooth = cv2.GaussianBlur(grey, (0, 0), random.uniform(0.7, 2))
    middle = cv2.getRectSubPix(smooth, (int(width * 0.7),) * 2, (centre.real, centre.imag))
    ink = (smooth > np.percentile(middle, random.uniform(20, 45))).astype(np.uint8)

    def oval(place: complex, across: float, down: float, level: int) -> None:
        size = np.array([across, down]) * width * np.exp(random.normal(0, 0.2, 2))
        cv2.ellipse(ink, ((place.real, place.imag), size, tilt + random.normal(0, 12)), level, -1)

    if random.random() < 0.6:
        if random.random() < 0.5:
            ink[:] = 0
            oval(centre + MIDDLE * axis, 1, 1.3, 1)
        for eye in points[:2]:
            oval(eye, 0.28, 0.2, 0)
            oval(eye, 0.1, 0.04, 1)
        oval(points[2], 0.12, 0.14, 0)
        oval(points[3:].mean(), 0.5, 0.12, 0)
        for across in random.uniform(-0.25, 0.25, random.integers(8)):
            oval(points[3:].mean() + across * axis, 0.05, 0.08, 1)
    dark, light = random.uniform(10, 90), random.uniform(130, 240)
    return cv2.GaussianBlur((dark + ink * (light - dark)).astype(np.uint8), (0, 0), 0.7)


def render(grey: Image, middle: complex, axis: complex, truth: Floats | None) -> Example:
    """Cut out the surroundings of a guess, upright, as a poor camera might show them."""
    width = 48 if random.random() < 0.65 else int(random.uniform(16, 48))
    turn = width / axis
    shift = width * (1 + 1j) - turn * middle
    transform = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    view = degrade(warp(grey, transform, 2 * width, 2 * width))
    guess = average_face(width * (1 + 1j), width)
    return Example(view, guess, None if truth is None else truth * turn + shift)


def degrade(grey: Image) -> Image:
    side = len(grey)
    levels = grey.astype(np.float32) / 255
    if random.random() < 0.2:  # something in front, such as a hand
        cover = (
            random.uniform(0, side, 2),
            side * random.uniform(0.1, 0.4, 2),
            random.uniform(0, 180),
        )
        cv2.ellipse(levels, cover, random.uniform(0.1, 0.9), -1)
    if random.random() < 0.4:
        levels = cv2.GaussianBlur(levels, (0, 0), random.uniform(0.4, 1.3) * side / 96)
    ramp = np.linspace(-1, 1, side, dtype=np.float32)
    light = np.exp(random.normal(0, 0.4) * ramp + random.normal(0, 0.3) * ramp[:, None])
    levels = levels ** random.uniform(0.6, 1.6) * light * random.uniform(80, 280)
    levels += random.standard_normal(levels.shape, np.float32) * random.exponential(1.5)
    return levels.clip(0, 255).astype(np.uint8)


def train_stage(examples: list[Example], span: float) -> tuple[Floats, Floats]:
    """Fit one stage, and move every example's landmarks by it. Return its weights and features."""
    described = [describe(example.grey, example.points, span) for example in examples]
    features, axes = (np.array(column) for column in zip(*described, strict=True))
    del described
    errors = np.array([example.error() for example in examples])
    # The worst fits would pull a least-squares solution away from precision on the rest.
    taught = np.flatnonzero(errors < 4 * np.median(errors[np.isfinite(errors)]))
    offsets = np.array([(examples[i].truth - examples[i].points) / axes[i] for i in taught])
    weights = ridge_regression(features[taught], offsets.astype(np.complex64).view(np.float32))
    moves = predict(weights.astype(np.float32), features).view(np.complex64) * axes[:, None]
    for example, move in zip(examples, moves, strict=True):
        example.points = example.points + move
    return weights, features


def ridge_regression(features: Floats, targets: Floats) -> Floats:
    mean = features.mean(axis=0)
    features -= mean
    scatter = features.T @ features + RIDGE * np.eye(len(mean))
    weights = linalg.solve(scatter, features.T @ targets, assume_a="pos").T
    return np.column_stack([weights, targets.mean(axis=0) - weights @ mean]).astype(np.float16)


def logistic_regression(features: Floats, is_face: Floats) -> Floats:
    mean = features.mean(axis=0)
    features -= mean

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights = parameters[:-1]
        log_odds = features @ weights.astype(np.float32) + parameters[-1]
        excess = special.expit(log_odds) - is_face
        total = np.logaddexp(0, np.where(is_face, -log_odds, log_odds)).sum()
        gradient = excess.astype(np.float32) @ features + JUDGE_PENALTY * weights
        return total + JUDGE_PENALTY * weights @ weights / 2, np.append(gradient, excess.sum())

    start = np.zeros(len(mean) + 1)
    fitted = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    fitted[-1] -= fitted[:-1] @ mean
    return fitted[None].astype(np.float16)


if __name__ == "__main__":
    main()
