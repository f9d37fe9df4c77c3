"""Turning users' files into the pictures that control requests carry."""

import math
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from recognd.capture.sources import VideoFile
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.protocol.requests import MAX_PICTURE_SIDE, MAX_PICTURES
from recognd.vision.geometry import whole, window

FRAME_PIXELS = 1_300_000
"""Frames are reduced to this, so that a request's worth of them fits in one message."""
SEEK_BEYOND = 60
"""Frames. Nearer ones are cheaper to decode through than to seek to."""


def fitted(image: Image, longest_side: int) -> Image:
    scale = longest_side / max(image.shape[:2])
    return window(image, whole(image), scale) if scale < 1 else image


def as_picture(image: Image) -> dict[str, Any]:
    return {"width": image.shape[1], "height": image.shape[0], "bgr": image.tobytes()}


def frame_picture(frame: Image) -> dict[str, Any]:
    short, long = sorted(frame.shape[:2])
    side = min(math.isqrt(FRAME_PIXELS * long // short), MAX_PICTURE_SIDE)
    return as_picture(fitted(frame, side))


def pictures_of(source: Path | bytes) -> list[dict[str, Any]]:
    """Return a photo as one picture, or a video file as frames from its whole length."""
    from recognd.capture.photos import NotAPhoto, load_photo  # the daemon never needs Pillow

    try:
        return [as_picture(load_photo(source)[0])]
    except NotAPhoto:
        if isinstance(source, bytes):
            raise
    try:
        with closing(VideoFile(source)) as video:
            frames = _spread_frames(video)
    except Unavailable:
        frames = []
    if len(frames) < 2:  # FFmpeg makes one frame of text, and of photos too damaged to load
        raise RecogndError("neither a photo nor a video in a known format")
    return frames


def _spread_frames(video: VideoFile) -> list[dict[str, Any]]:
    length = video.frames or round(10 / video.interval)
    pictures, position = [], 0
    for target in np.unique(np.linspace(0, length - 1, MAX_PICTURES).astype(int)).tolist():
        if target - position > SEEK_BEYOND:
            video.seek(position := target)
        while position <= target and video.grab():
            position += 1
        if position > target and (frame := video.retrieve()) is not None:
            pictures.append(frame_picture(frame))
    return pictures
