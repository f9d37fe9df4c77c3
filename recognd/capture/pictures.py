"""Turning users' files into the pictures that control requests carry.

Each library is imported when it is needed: a photo takes Pillow alone, and the daemon none.
"""

import math
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recognd.protocol.errors import RecogndError, Unavailable
from recognd.protocol.requests import MAX_PICTURE_SIDE, MAX_PICTURES
from recognd.protocol.wire import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from recognd.capture.feed import Pixels
    from recognd.capture.photos import Limits
    from recognd.capture.video import VideoFile
    from recognd.plugin import Image

FRAME_PIXELS = (MAX_MESSAGE_BYTES // MAX_PICTURES - 1000) // 3
"""Frames are reduced to this, so that a request's worth of them fits in one message."""
SEEK_BEYOND = 2.0
"""Seconds: the usual gap between key frames, within which seeking saves no decoding."""
UNKNOWN_LENGTH = 10.0
"""Seconds that are sampled of a video that does not say how long it is."""


def as_picture(image: "Image") -> dict[str, Any]:
    return {"width": image.shape[1], "height": image.shape[0], "bgr": image.tobytes()}


def frame_picture(frame: "Pixels") -> dict[str, Any]:
    import cv2
    import numpy as np

    image, (height, width) = np.asarray(frame), frame.shape[:2]
    scale = min(math.sqrt(FRAME_PIXELS / (width * height)), MAX_PICTURE_SIDE / max(width, height))
    if scale < 1:
        size = max(int(width * scale), 1), max(int(height * scale), 1)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return as_picture(image)


def photo_picture(source: Path | bytes, limits: "Limits") -> tuple[dict[str, Any], float]:
    """Return a photo as a picture, and how many of the file's own pixels each of its spans."""
    from recognd.capture.photos import open_photo

    photo, reduction = open_photo(source, limits)
    bgr = photo.tobytes("raw", "BGR")
    return {"width": photo.width, "height": photo.height, "bgr": bgr}, reduction


def pictures_of(source: Path | bytes) -> list[dict[str, Any]]:
    """Return a photo as one picture, or a video file as frames from its whole length."""
    from recognd.capture.photos import PHOTO, NotAPhoto

    try:
        return [photo_picture(source, PHOTO)[0]]
    except NotAPhoto:
        if isinstance(source, bytes):
            raise
    from recognd.capture.video import VideoFile

    try:
        with closing(VideoFile(source)) as video:
            frames = _spread_frames(video)
    except Unavailable:
        frames = []
    if len(frames) < 2:  # FFmpeg makes one frame of text, and of photos too damaged to load
        raise RecogndError("neither a photo nor a video in a known format")
    return frames


def _spread_frames(video: "VideoFile") -> list[dict[str, Any]]:
    last = (video.seconds or UNKNOWN_LENGTH) - video.interval
    pictures, reached = [], -video.interval
    for index in range(MAX_PICTURES):
        target = last * index / (MAX_PICTURES - 1) - video.interval / 2
        if reached >= target:
            continue
        if target - reached > SEEK_BEYOND:
            video.seek(target)
        while reached < target and video.grab():
            reached = video.time
        if reached >= target and (frame := video.retrieve()) is not None:
            pictures.append(frame_picture(frame))
    return pictures
