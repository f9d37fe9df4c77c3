"""Sources through OpenCV: V4L2 devices, and whatever is written as `opencv:...`."""

import os
from pathlib import Path

import cv2

from recognd.capture.addresses import Address, LoginRefused, shown
from recognd.capture.feed import SECONDS_TO_ANSWER, Feed, check_access
from recognd.capture.planes import turned
from recognd.plugin import Image
from recognd.protocol.errors import Unavailable
from recognd.settings import Camera

MJPG = cv2.VideoWriter.fourcc(*"MJPG")
RATE_TOLERANCE = 0.95
"""29.97 frames a second will do for 30."""


class Capture(Feed):
    def __init__(self, capture: cv2.VideoCapture, rotate: int, failure: Unavailable) -> None:
        if not capture.isOpened():
            raise failure
        super().__init__()
        self._capture, self._rotate = capture, rotate
        self.resources.callback(capture.release)

    def grab(self) -> bool:
        return self._capture.grab()

    def retrieve(self) -> Image | None:
        succeeded, frame = self._capture.retrieve()
        return turned(frame, self._rotate) if succeeded else None


class CapturedFile(Capture):
    paced = finite = True

    def __init__(self, path: Path, camera: Camera) -> None:
        check_access(path, os.R_OK)
        capture = cv2.VideoCapture(
            os.fsencode(path.absolute()),  # type: ignore[call-overload]
            cv2.CAP_FFMPEG,
            [cv2.CAP_PROP_N_THREADS, camera.decoder_threads],
        )
        failure = Unavailable(f"{shown(str(path))} is not a video that can be read")
        super().__init__(capture, camera.rotate, failure)
        self.interval = 1 / (capture.get(cv2.CAP_PROP_FPS) or camera.frame_rate)
        self.time = -self.interval

    def grab(self) -> bool:
        self.time += self.interval
        return super().grab()


def open_device(path: Path, camera: Camera) -> Capture:
    check_access(path, os.R_OK | os.W_OK)
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_V4L2)
    feed = Capture(capture, camera.rotate, Unavailable(f"{path} is busy, or is not a camera"))
    # Raw frames cost no decoding, but USB 2 carries large ones only a few times a second.
    raw = capture.get(cv2.CAP_PROP_FOURCC)
    shortfall = _ask(capture, camera, raw)
    if any(shortfall) and _ask(capture, camera, MJPG) >= shortfall:
        _ask(capture, camera, raw)
    return feed


def open_address(address: Address, camera: Camera) -> Capture:
    if address.is_encrypted:  # OpenCV checks no certificate, so it is checked just before
        from recognd.capture.certificates import Trust

        Trust(address, camera.ca_file).connect().close()
    parameters = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(SECONDS_TO_ANSWER * 1000)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(SECONDS_TO_ANSWER * 1000)),
        *(cv2.CAP_PROP_N_THREADS, camera.decoder_threads),
    ]
    # Naming the backend keeps OpenCV from printing the URL, password and all, on failure.
    capture = cv2.VideoCapture(address.with_login, cv2.CAP_FFMPEG, parameters)
    failure = LoginRefused(address, "check the address, path and password")  # or any other cause
    return Capture(capture, camera.rotate, failure)


def open_pipeline(description: str, camera: Camera) -> Capture:
    if "!" not in description:
        failure = f"OpenCV cannot open {shown(description)}"
        return Capture(cv2.VideoCapture(description), camera.rotate, Unavailable(failure))
    if cv2.CAP_GSTREAMER not in cv2.videoio_registry.getStreamBackends():
        raise Unavailable("this OpenCV is built without GStreamer, as pip's are")
    failure = f"GStreamer cannot start {shown(description)}; does it end in `! appsink`?"
    capture = cv2.VideoCapture(description, cv2.CAP_GSTREAMER)
    return Capture(capture, camera.rotate, Unavailable(failure))


def _ask(capture: cv2.VideoCapture, camera: Camera, pixel_format: float) -> tuple[float, float]:
    """Return how far the camera falls short in that format: in size, and then in rate."""
    capture.set(cv2.CAP_PROP_FOURCC, pixel_format)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.height)
    capture.set(cv2.CAP_PROP_FPS, camera.frame_rate)
    size = abs(capture.get(cv2.CAP_PROP_FRAME_WIDTH) - camera.width)
    size += abs(capture.get(cv2.CAP_PROP_FRAME_HEIGHT) - camera.height)
    return size, max(camera.frame_rate * RATE_TOLERANCE - capture.get(cv2.CAP_PROP_FPS), 0)
