"""Composing video from the sample faces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from recognd.plugin import Floats, Image
from recognd.vision.samples import sample_photo

WIDTH, HEIGHT = 640, 480
RATE = 30
NOISE_FRAMES = 7


@dataclass(frozen=True)
class Appearance:
    """One sample photo gliding across the scene, between two times in seconds."""

    person: int
    photo: int
    start: float
    end: float
    from_x: float = 290
    to_x: float = 350
    y: float = 220
    scale: float = 1.4
    blur: float = 0
    tint: tuple[float, float, float] = (1, 1, 1)


def compose(cast: Sequence[Appearance], seconds: float, rate: float = RATE) -> Iterator[Image]:
    """Yield the frames, with a sensor's noise. Later appearances pass in front of earlier ones."""
    for index in range(round(seconds * rate)):
        frame = _wall().copy()
        for appearance in cast:
            if appearance.start <= index / rate < appearance.end:
                _paste(frame, appearance, index / rate)
        yield cv2.add(frame, _noise()[index % NOISE_FRAMES])


def write_clip(path: Path, cast: Sequence[Appearance], seconds: float, rate: float = RATE) -> Path:
    """Write an .avi file."""
    codec = cv2.VideoWriter.fourcc(*"MJPG")
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, rate, (WIDTH, HEIGHT))
    for frame in compose(cast, seconds, rate):
        writer.write(frame)
    writer.release()
    return path


def _paste(frame: Image, who: Appearance, time: float) -> None:
    head, opacity = _head(who.person, who.photo, who.scale, who.blur)
    head = head * np.array(who.tint, np.float32)
    x = np.interp(time, (who.start, who.end), (who.from_x, who.to_x))
    left, top = round(x - head.shape[1] / 2), round(who.y - head.shape[0] / 2)
    region = frame[max(top, 0) : top + head.shape[0], max(left, 0) : max(left + head.shape[1], 0)]
    rows = slice(max(-top, 0), max(-top, 0) + region.shape[0])
    columns = slice(max(-left, 0), max(-left, 0) + region.shape[1])
    region[:] = region + (head[rows, columns] - region) * opacity[rows, columns]


@cache
def _head(person: int, photo: int, scale: float, blur: float) -> tuple[Floats, Floats]:
    """Return a photo, and an opacity that fades it into the wall."""
    head = cv2.resize(sample_photo(person, photo), None, None, scale, scale, cv2.INTER_CUBIC)
    if blur:
        head = cv2.GaussianBlur(head, (0, 0), blur)
    rows, columns = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in head.shape[:2])
    opacity = np.minimum(np.minimum.outer(rows, columns) / (4 * scale), 1)
    return head.astype(np.float32), opacity[..., None].astype(np.float32)


@cache
def _wall() -> Image:
    shade = np.linspace(62, 40, HEIGHT)[:, None, None] + np.array([8, 2, 0])
    return np.ascontiguousarray(np.broadcast_to(shade, (HEIGHT, WIDTH, 3)), np.uint8)


@cache
def _noise() -> Image:
    return np.random.default_rng(0).integers(0, 7, (NOISE_FRAMES, HEIGHT, WIDTH, 3), np.uint8)
