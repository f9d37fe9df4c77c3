"""Answers control requests in this process, while no daemon is running."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from recognd.capture.camera import Camera, source_opener
from recognd.capture.pictures import frame_picture
from recognd.cli.output import Progress
from recognd.client import Control
from recognd.engine.service import GalleryService
from recognd.host.loader import load_plugins
from recognd.plugin import Image
from recognd.protocol import requests as protocol
from recognd.protocol.errors import NotRunning, RecogndError
from recognd.settings import Settings

SECONDS_TO_FIRST_FRAME = 15.0


class OfflineControl(Control):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.runtime_dir)
        self._settings = settings
        self.service = GalleryService(settings, Progress("rebuilding templates"))
        self._cameras: dict[str, Camera] = {}
        self._frames: dict[str, Image] = {}
        self._news = threading.Event()

    def close(self) -> None:
        self.service.gallery.close()
        for camera in self._cameras.values():
            camera.stop()
            camera.join(SECONDS_TO_FIRST_FRAME)

    def _exchange(self, message: bytes, timeout: float | None) -> Mapping[str, Any]:
        request = protocol.decode_request(message)
        if isinstance(request, protocol.Snapshot):
            return {"picture": frame_picture(self._frame(request.camera))}
        if isinstance(request, protocol.GalleryRequest):
            return self.service.handle(request)
        raise NotRunning("recognd is not running")

    def _frame(self, name: str) -> Image:
        if name not in self._cameras:
            opener = source_opener(self._settings, load_plugins(), name)
            self._cameras[name] = Camera(name, self._settings.cameras[name], opener, self._news.set)
        camera, started = self._cameras[name], time.monotonic()
        self._news.wait(SECONDS_TO_FIRST_FRAME)
        if (frame := camera.take()) is None and camera.outage(time.monotonic()):
            self._frames.pop(name, None)
        if frame:
            self._frames[name] = frame.pixels
        if name not in self._frames:
            waited = f"no frame in {time.monotonic() - started:.0f} s"
            raise RecogndError(f"camera {name} has no picture: {camera.problem or waited}")
        return self._frames[name]
