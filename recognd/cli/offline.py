"""Answers control requests in this process, while no daemon is running."""

import os
import threading
import time

import msgspec

from recognd.access.actors import unix_user
from recognd.capture.camera import Camera
from recognd.capture.feed import SECONDS_TO_ANSWER, Pixels
from recognd.capture.pictures import frame_picture
from recognd.cli.output import Progress
from recognd.client import Control
from recognd.daemon.routing import route_of
from recognd.engine.cameras import source_opener
from recognd.engine.core import Engine
from recognd.host.loader import load_plugins
from recognd.protocol.cameras import Snapshot, Still
from recognd.protocol.catalogue import decode_request
from recognd.protocol.errors import RecogndError
from recognd.protocol.requests import Picture
from recognd.settings import Settings


class OfflineControl(Control):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.runtime_dir)
        self._settings, self._actor = settings, unix_user(os.geteuid())
        self.engine = Engine(settings, Progress("rebuilding templates"))
        self._cameras: dict[str, Camera] = {}
        self._frames: dict[str, Pixels] = {}
        self._news = threading.Event()

    def close(self) -> None:
        self.engine.gallery.close()
        self.engine.history.close()
        for camera in self._cameras.values():
            camera.stop()
            camera.join(SECONDS_TO_ANSWER)

    def _exchange(self, message: bytes, timeout: float | None) -> bytes:
        request = decode_request(message)
        if isinstance(request, Snapshot):
            return msgspec.msgpack.encode(
                Still(Picture(**frame_picture(self._frame(request.camera))))
            )
        return msgspec.msgpack.encode(route_of(request).answer(self.engine, request, self._actor))

    def _frame(self, name: str) -> Pixels:
        if name not in self._cameras:
            opener = source_opener(self._settings, load_plugins(), name)
            self._cameras[name] = Camera(name, self._settings.cameras[name], opener, self._news.set)
        camera, started = self._cameras[name], time.monotonic()
        self._news.wait(SECONDS_TO_ANSWER)
        if (frame := camera.take()) is None and camera.outage(time.monotonic()):
            self._frames.pop(name, None)
        if frame:
            self._frames[name] = frame.pixels
        if name not in self._frames:
            waited = f"no frame in {time.monotonic() - started:.0f} s"
            raise RecogndError(f"camera {name} has no picture: {camera.problem or waited}")
        return self._frames[name]
