"""Measure the detectors and the quality gate. docs/faces.md explains the figures.

python benchmarks/faces.py DATA MODELS_DIR
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import cv2
import numpy as np

from recognd.capture.folders import files_in
from recognd.capture.photos import load_photo
from recognd.plugin import Context, Extractor, Image
from recognd.vision.alignment import Face, align
from recognd.vision.finder import Finder
from recognd.vision.geometry import whole
from recognd.vision.quality import assess, enrolment_flaw
from recognd_haar import Haar
from recognd_onnx import Onnx
from recognd_yunet import YuNet

SETS = ("georgia-tech", "lfw-dev", "faces94", "orl")
EXISTING = click.Path(exists=True, path_type=Path)

random = np.random.default_rng(0)
milliseconds: dict[str, list[float]] = defaultdict(list)


@click.command(help=__doc__)
@click.argument("data", type=EXISTING)
@click.argument("models_dir", type=EXISTING)
@click.option("--every", default=1, help="Take one photo in so many.")
def main(data: Path, models_dir: Path, every: int) -> None:
    cv2.setNumThreads(1)
    finders = {kind.name: Finder(kind(Context(models_dir))) for kind in (YuNet, Haar)}
    extractor = Onnx(Context(models_dir))
    for name in SETS:
        photos(data / name, finders, extractor, every)
    for name, finder in finders.items():
        signers(data / "video" / "signers", name, finder)
        for clip in ("backs-turned.mp4", "two-heads-turning.mp4"):
            frames = read_frames(data / "video" / clip, step=10)
            verdicts = Counter(verdict(face) for frame in frames for face in finder.in_photo(frame))
            click.echo(f"{clip}, {name}: {dict(verdicts)}")
    spoilt_faces(data / "lfw-dev", finders["yunet"])
    for step, times in milliseconds.items():
        click.echo(f"{step}: {np.mean(times):.2f} ms")


def photos(folder: Path, finders: dict[str, Finder], extractor: Extractor, every: int) -> None:
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    similarities = []
    for index, file in enumerate(files_in(folder)[::every]):
        image = load_photo(file)[0]
        subjects = []
        for name, finder in finders.items():
            with timed(f"in_photo, {folder.name}, {name}"):
                faces = finder.in_photo(image)
            face = (
                subject(image, faces) if folder.name.startswith("lfw") else next(iter(faces), None)
            )
            verdicts[name][verdict(face, enrolling=True)] += 1
            verdicts[name]["(photos with more faces)"] += len(faces) > 1
            subjects += [face.pixels] if face else []
            if image.shape[:2] == (480, 640):
                with timed(f"search, {folder.name}, {name}"):
                    finder.search(image, whole(image), 40)
        if len(subjects) == 2 and index % 5 == 0:
            one, other = extractor.extract(np.array(subjects))
            similarities.append(one @ other / np.linalg.norm(one) / np.linalg.norm(other))
    for name, counts in verdicts.items():
        click.echo(f"{folder.name}, {name}: {dict(counts)}")
    low, median = np.percentile(similarities, [5, 50])
    click.echo(f"{folder.name}: similarity of the two crops {median:.3f}, 5th percentile {low:.3f}")


def signers(folder: Path, name: str, finder: Finder) -> None:
    """Find each clip's face once, then follow it. Count what else a search turns up."""
    verdicts: Counter[str] = Counter()
    for clip in files_in(folder):
        box = None
        for index, frame in enumerate(read_frames(clip)):
            if box is None or index % 5 == 0:
                with timed(f"search, signers, {name}"):
                    guesses = finder.search(frame, whole(frame), 40)
                if box is None and guesses:
                    box = max(guesses, key=lambda guess: guess.confidence).box
                for guess in guesses:
                    other = finder.follow(frame, guess.box)
                    if box and other and not other.box.overlap(box):
                        verdicts[f"(elsewhere: {verdict(align(frame, other))})"] += 1
            with timed(f"follow, signers, {name}"):
                found = finder.follow(frame, box) if box else None
            box = found.box if found else box
            verdicts[verdict(align(frame, found) if found else None)] += 1
    click.echo(f"signers, {name}: {dict(verdicts)}")


def spoilt_faces(folder: Path, finder: Finder) -> None:
    """Spoil every twentieth photo in each way, find its face again, and count what passes."""
    passed: dict[str, list[bool]] = defaultdict(list)
    for file in files_in(folder)[::20]:
        image = load_photo(file)[0]
        if face := subject(image, finder.in_photo(image)):
            for name, spoil in SPOILERS.items():
                spoilt = spoil(image, face.width)
                again = subject(spoilt, finder.in_photo(spoilt))
                passed[name].append(verdict(again, enrolling="enrol" in name) == "usable")
    for name, results in passed.items():
        click.echo(f"{name}: {sum(results)} of {len(results)} pass")


def defocus(image: Image, width: float) -> Image:
    return cv2.GaussianBlur(image, (0, 0), width / 20)


def smear(image: Image, length: float) -> Image:
    return cv2.blur(image, (int(length), 1) if random.random() < 0.5 else (1, int(length)))


def noisy(image: Image) -> Image:
    return (image + random.normal(0, 8, (*image.shape[:2], 1))).clip(0, 255).astype(np.uint8)


def enlarge(interpolation: int, jpeg: bool = False) -> Callable[[Image, float], Image]:
    def spoil(image: Image, width: float) -> Image:
        tiny = cv2.resize(image, None, None, 24 / width, 24 / width, cv2.INTER_AREA)
        factor = random.uniform(2, 8)
        large = cv2.resize(tiny, None, None, factor, factor, interpolation)
        quality = [cv2.IMWRITE_JPEG_QUALITY, 85]
        return load_photo(cv2.imencode(".jpg", large, quality)[1].tobytes())[0] if jpeg else large

    return spoil


SPOILERS: dict[str, Callable[[Image, float], Image]] = {
    "noise alone": lambda image, width: noisy(image),
    "defocus": defocus,
    "defocus and noise": lambda image, width: noisy(defocus(image, width)),
    "motion of 15%": lambda image, width: smear(image, width * 0.15),
    "motion of 25%": lambda image, width: smear(image, width * 0.25),
    "motion of 25% and noise": lambda image, width: noisy(smear(image, width * 0.25)),
    "nearly black": lambda image, width: image // 12,
    "fogged": lambda image, width: image // 16 + 200,
    "burnt out": lambda image, width: cv2.convertScaleAbs(image, alpha=4),
    "half out of the picture": lambda image, width: image[:, : image.shape[1] // 2],
    "enrol 24 px, nearest": enlarge(cv2.INTER_NEAREST),
    "enrol 24 px, linear": enlarge(cv2.INTER_LINEAR),
    "enrol 24 px, cubic": enlarge(cv2.INTER_CUBIC),
    "enrol 24 px, Lanczos": enlarge(cv2.INTER_LANCZOS4),
    "enrol 24 px, linear, JPEG": enlarge(cv2.INTER_LINEAR, jpeg=True),
    "enrol 24 px, cubic, JPEG": enlarge(cv2.INTER_CUBIC, jpeg=True),
}


def subject(image: Image, faces: list[Face]) -> Face | None:
    """Return the largest face near the middle of a news photo."""
    middle = whole(image).scaled(0.4)
    return next(
        (face for face in faces if face.detection.box.scaled(0.5).overlap(middle) > 0.3), None
    )


def verdict(face: Face | None, enrolling: bool = False) -> str:
    if face is None:
        return "not found"
    with timed("flaw, enrolling" if enrolling else "flaw"):
        return str((enrolment_flaw(face) if enrolling else assess(face).flaw) or "usable")


def read_frames(clip: Path, step: int = 1) -> Iterator[Image]:
    capture = cv2.VideoCapture(str(clip), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while all(capture.grab() for _ in range(step)):
        yield capture.retrieve()[1]


@contextmanager
def timed(step: str) -> Iterator[None]:
    start = time.thread_time()
    yield
    milliseconds[step].append((time.thread_time() - start) * 1000)


if __name__ == "__main__":
    main()
