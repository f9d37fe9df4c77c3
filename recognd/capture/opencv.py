"""Sources through OpenCV: V4L2 devices, and GStreamer pipelines.

Never files or addresses: for interlaced H.264, its FFmpeg reader returns uninitialised memory.
"""

import os
from pathlib import Path

import cv2

from recognd.capture.addresses import shown
from recognd.capture.correction import Correction
from recognd.capture.feed import Feed, check_access
from recognd.plugin import Image
from recognd.protocol.errors import Unavailable
from recognd.settings import Camera

MJPG = cv2.VideoWriter.fourcc(*"MJPG")
RATE_TOLERANCE = 0.95
"""29.97 frames a second will do for 30."""


class Capture(Feed):
    def __init__(self, capture: cv2.VideoCapture, camera: Camera, failure: Unavailable) -> None:
        if not capture.isOpened():
            raise failure
        super().__init__()
        self._capture, self._correction = capture, Correction.of(camera)
        self.resources.callback(capture.release)

    def grab(self) -> bool:
        return self._capture.grab()

    def retrieve(self) -> Image | None:
        succeeded, frame = self._capture.retrieve()
        return self._correction.apply(frame) if succeeded else None


def open_device(path: Path, camera: Camera) -> Capture:
    check_access(path, os.R_OK | os.W_OK)
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_V4L2)
    feed = Capture(capture, camera, Unavailable(f"{path} is busy, or is not a camera"))
    # Raw frames cost no decoding, but USB 2 carries large ones only a few times a second.
    raw = capture.get(cv2.CAP_PROP_FOURCC)
    shortfall = _ask(capture, camera, raw)
    if any(shortfall) and _ask(capture, camera, MJPG) >= shortfall:
        _ask(capture, camera, raw)
    return feed


def open_pipeline(description: str, camera: Camera) -> Capture:
    if cv2.CAP_GSTREAMER not in cv2.videoio_registry.getStreamBackends():
        raise Unavailable("this OpenCV is built without GStreamer, as pip's are")
    failure = f"GStreamer cannot start {shown(description)}; does it end in `! appsink`?"
    capture = cv2.VideoCapture(description, cv2.CAP_GSTREAMER)
    return Capture(capture, camera, Unavailable(failure))


def _ask(capture: cv2.VideoCapture, camera: Camera, pixel_format: float) -> tuple[float, float]:
    """Return how far the camera falls short in that format: in size, and then in rate."""
    capture.set(cv2.CAP_PROP_FOURCC, pixel_format)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.height)
    capture.set(cv2.CAP_PROP_FPS, camera.frame_rate)
    size = abs(capture.get(cv2.CAP_PROP_FRAME_WIDTH) - camera.width)
    size += abs(capture.get(cv2.CAP_PROP_FRAME_HEIGHT) - camera.height)
    return size, max(camera.frame_rate * RATE_TOLERANCE - capture.get(cv2.CAP_PROP_FPS), 0)
