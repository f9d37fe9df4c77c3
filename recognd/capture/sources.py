"""Sources through OpenCV: V4L2 devices, network streams and video files."""

import math
import os
import re
import time
from pathlib import Path
from urllib.parse import quote, unquote

import cv2

from recognd.plugin import Image, Source
from recognd.protocol.errors import Unavailable
from recognd.settings import Camera
from recognd.settings.file import password_of

TIMEOUT = 5.0
# The password runs to the last @, since people paste theirs in unescaped; `:554/` is a port.
URL = re.compile(
    r"(?P<scheme>[\w+.-]+://)(?:(?P<user>[^:/?]*)(?::(?!\d+/)(?P<password>.*))?@)?(?P<rest>.*)",
    re.DOTALL,
)


class Capture(Source):
    name = "opencv"

    def __init__(self, capture: cv2.VideoCapture, failure: str) -> None:
        if not capture.isOpened():
            raise Unavailable(failure)
        self._capture = capture

    def grab(self) -> bool:
        # With its server frozen, FFmpeg waits out the timeout and then claims success.
        started = time.monotonic()
        return self._capture.grab() and time.monotonic() - started < TIMEOUT * 0.9

    def retrieve(self) -> Image | None:
        succeeded, frame = self._capture.retrieve()
        return frame if succeeded else None

    def close(self) -> None:
        self._capture.release()


class VideoFile(Capture):
    def __init__(self, path: Path, threads: int = 1) -> None:
        _check_access(path, os.R_OK)
        capture = cv2.VideoCapture(
            os.fsencode(path.absolute()),  # type: ignore[call-overload]
            cv2.CAP_FFMPEG,
            [cv2.CAP_PROP_N_THREADS, threads],
        )
        super().__init__(capture, f"{path} is not a video that can be read")
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.interval: float = 1 / rate if 0 < rate < 1000 else 1 / 25
        self.frames = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        """As the file claims: 0 if it does not say."""
        self.time = -math.inf
        """Seconds into the file, of the frame grabbed last."""

    def grab(self) -> bool:
        if not self._capture.grab():
            return False
        stamp = max(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 0.0)
        self.time = stamp if stamp > self.time else self.time + self.interval
        return True

    def seek(self, frame: int) -> None:
        self._capture.set(cv2.CAP_PROP_POS_FRAMES, frame)


def open_source(camera: Camera) -> Capture:
    source = f"/dev/video{camera.source}" if isinstance(camera.source, int) else camera.source
    if url := URL.fullmatch(source):
        return _open_stream(url, camera)
    if Path(source).is_char_device():
        return _open_device(Path(source), camera)
    return VideoFile(Path(source), camera.decoder_threads)


def shown(source: int | str) -> str:
    """Return a source as it may be logged: without its login, path or query, where secrets hide."""
    url = URL.search(text := str(source))
    if url is None:
        return text
    # With an @ still to come, what looks like host and port may be a user and half a password.
    host = "..." if "@" in url["rest"] else re.split(r"[/?#]", url["rest"])[0]
    return text[: url.end("scheme")] + host


def without_secrets(text: str, camera: Camera) -> str:
    """Make a plugin's error message fit to log."""
    if url := URL.search(str(camera.source)):
        text = text.replace(url[0], shown(url[0]))
    for password in filter(None, _passwords(url, camera)):
        text = text.replace(password, "***").replace(_escaped(password), "***")
    return text


def _passwords(url: re.Match[str] | None, camera: Camera) -> list[str]:
    """A password in a URL has two readings if it holds the likes of %41: escaped, or pasted."""
    if password := password_of(camera):
        return [password]
    written = (url and url["password"]) or ""
    return list(dict.fromkeys([unquote(written, errors="surrogateescape"), written]))


def _escaped(text: str) -> str:
    return quote(text, safe="!$&'()*,;=", errors="surrogateescape")


def _open_stream(url: re.Match[str], camera: Camera) -> Capture:
    parameters = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(TIMEOUT * 1000)),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(TIMEOUT * 1000)),
        *(cv2.CAP_PROP_N_THREADS, camera.decoder_threads),
    ]
    user = camera.username or unquote(url["user"] or "")
    for password in _passwords(url, camera):
        login = f"{_escaped(user)}:{_escaped(password)}@" if user or password else ""
        # Naming the backend also keeps OpenCV from printing the URL, password and all, on failure.
        address = f"{url['scheme'].lower()}{login}{url['rest']}"
        capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, parameters)
        if capture.isOpened():
            break
    return Capture(capture, f"cannot open {shown(url[0])}: check the address, path and password")


def _open_device(path: Path, camera: Camera) -> Capture:
    _check_access(path, os.R_OK | os.W_OK)
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_V4L2)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.height)
    return Capture(capture, f"{path} is busy, or is not a camera")


def _check_access(path: Path, mode: int) -> None:
    if not os.access(path, os.F_OK):
        raise Unavailable(f"{path} does not exist")
    if not os.access(path, mode):
        raise Unavailable(f"no permission to open {path}")
