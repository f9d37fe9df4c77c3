"""Choosing how to open a `source`. Each library is loaded only if some camera needs it."""

import os
from contextlib import suppress
from pathlib import Path

from recognd.capture import opencv
from recognd.capture.addresses import URL, Address, LoginRefused, readings
from recognd.capture.correction import Correction
from recognd.capture.feed import Doze, Feed, NoVideo
from recognd.settings import Camera

OPENCV = "opencv:"
BRIEF_PROBING = {"fpsprobesize": "0", "probesize": "32", "analyzeduration": "1"}
"""The least that FFmpeg allows. It would hold back a stream's first seconds, to measure the frame
rate and to wait for any sound that is promised."""
FULL_PROBING = {"fpsprobesize": "0", "analyzeduration": "5000000"}
"""For a stream whose video is announced only after its first packet of sound."""


def open_source(camera: Camera, doze: Doze | None = None) -> Feed:
    """Open any source but a plugin's. Those that cannot doze pass over `doze`."""
    source = str(camera.source)
    through_opencv, source = source.startswith(OPENCV), source.removeprefix(OPENCV)
    path = Path(f"/dev/video{source}" if source.isdecimal() else source)
    if url := URL.fullmatch(source):
        *others, last = readings(url, camera)
        for address in others:
            with suppress(LoginRefused):
                return _open_address(address, camera, doze)
        return _open_address(last, camera, doze)
    exists = os.path.exists(path)  # noqa: PTH110 - Path's raises on a long pipeline
    if source.isdecimal() or (exists and path.is_char_device()):
        return opencv.open_device(path, camera)
    if through_opencv and "!" in source and not exists:
        return opencv.open_pipeline(source, camera)
    from recognd.capture.video import VideoFile

    return VideoFile(path, camera.decoder_threads, Correction.of(camera), doze)


def _open_address(address: Address, camera: Camera, doze: Doze | None) -> Feed:
    with suppress(NoVideo):
        return _probe(address, BRIEF_PROBING, camera, doze)
    return _probe(address, FULL_PROBING, camera, doze)


def _probe(address: Address, probing: dict[str, str], camera: Camera, doze: Doze | None) -> Feed:
    if address.scheme in ("http", "https"):
        from recognd.capture.web import open_web

        return open_web(address, probing, camera, doze)
    from recognd.capture.streams import open_stream

    return open_stream(address, probing, camera, doze)
