"""Choosing how to open a `source`. Each library is loaded only if some camera needs it."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from recognd.capture import opencv
from recognd.capture.addresses import URL, Address, LoginRefused, readings
from recognd.capture.feed import Doze, Feed
from recognd.settings import Camera

OPENCV = "opencv:"


def open_source(camera: Camera, doze: Doze | None = None) -> Feed:
    """Open any source but a plugin's. Those that cannot doze pass over `doze`."""
    source = str(camera.source)
    through_opencv, source = source.startswith(OPENCV), source.removeprefix(OPENCV)
    path = Path(f"/dev/video{source}" if source.isdecimal() else source)
    if url := URL.fullmatch(source):
        if through_opencv:
            return _log_in(url, camera, lambda address: opencv.open_address(address, camera))
        return _log_in(url, camera, lambda address: _open_address(address, camera, doze))
    exists = os.path.exists(path)  # noqa: PTH110 - Path's raises on a long pipeline
    if source.isdecimal() or (exists and path.is_char_device()):
        return opencv.open_device(path, camera)
    if through_opencv:
        return opencv.CapturedFile(path, camera) if exists else opencv.open_pipeline(source, camera)
    from recognd.capture.video import VideoFile

    return VideoFile(path, camera.decoder_threads, camera.rotate, doze)


def _log_in(url: re.Match[str], camera: Camera, opener: Callable[[Address], Feed]) -> Feed:
    *others, last = readings(url, camera)
    for address in others:
        with suppress(LoginRefused):
            return opener(address)
    return opener(last)


def _open_address(address: Address, camera: Camera, doze: Doze | None) -> Feed:
    if address.scheme in ("http", "https"):
        from recognd.capture.web import open_web

        return open_web(address, camera, doze)
    from recognd.capture.streams import open_stream

    return open_stream(address, camera, doze)
