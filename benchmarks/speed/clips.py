"""H.264 clips of georgia-tech photos moving through a room, with a sensor's noise."""

import subprocess
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

RATE = 30
NOISE = 3


class Walk(NamedTuple):
    """Places and heights are parts of the frame."""

    photo: object
    start: float
    end: float
    x: float = 0.5
    y: float = 0.5
    height: float = 0.5
    stride: float = 0.2


def film(path, walks, seconds, size=(640, 480), encoding=""):
    if path.exists():
        return path
    width, height = size
    command = f"ffmpeg -v error -f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {RATE} -i -"
    command += " -c:v libx264 -preset veryfast -pix_fmt yuv420p -g 60 -sc_threshold 0 " + encoding
    random = np.random.default_rng(0)
    room = cv2.resize(random.integers(70, 170, (6, 8, 3), np.uint8), size, None, 0, 0, 2)
    noise = random.normal(0, NOISE, (height + 64, width + 64, 3)).astype(np.int8)
    with subprocess.Popen([*command.split(), path], stdin=subprocess.PIPE) as encoder:
        for time in np.arange(round(seconds * RATE)) / RATE:
            frame = room.copy()
            for walk in walks:
                if walk.start <= time < walk.end:
                    _draw(frame, walk, time)
            x, y = random.integers(0, 64, 2)
            grain = noise[y : y + height, x : x + width]
            encoder.stdin.write(cv2.add(frame, grain, dtype=cv2.CV_8U).tobytes())
    return path


def joined(path, clips):
    """Put clips end to end, as they are."""
    listing = path.with_suffix(".txt")
    listing.write_text("".join(f"file '{clip}'\n" for clip in clips))
    concat = ["-f", "concat", "-safe", "0", "-i", listing]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *concat, "-c", "copy", path], check=True)
    return path


def _draw(frame, walk, time):
    """Cross the room while swaying, nodding and coming closer."""
    height, width = frame.shape[:2]
    progress = (time - walk.start) / (walk.end - walk.start)
    person = _head_and_shoulders(walk.photo)
    scale = walk.height * height / len(person) * (0.9 + 0.2 * progress)
    centre = np.array(person.shape[1::-1]) / 2
    place = (
        (walk.x + walk.stride * (progress - 0.5)) * width,
        walk.y * height + 3 * np.sin(time * 9),
    )
    transform = cv2.getRotationMatrix2D(centre, 4 * np.sin(time * 3), scale)
    transform[:, 2] += place - centre
    cv2.warpAffine(person, transform, (width, height), frame, borderMode=cv2.BORDER_TRANSPARENT)


@cache
def _head_and_shoulders(photo):
    return cv2.resize(cv2.imread(str(photo))[:, 130:530], None, None, 0.7, 0.7, cv2.INTER_AREA)
