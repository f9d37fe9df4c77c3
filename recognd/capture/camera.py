"""A thread that keeps one source drained and connected, and holds its newest frame."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection
from contextlib import closing
from functools import partial
from typing import NamedTuple

from recognd import settings
from recognd.capture.sources import VideoFile, open_source, shown, without_secrets
from recognd.host.guard import GuardedSource
from recognd.host.loader import Plugins
from recognd.host.options import context_for
from recognd.plugin import Image, Source
from recognd.protocol.errors import RecogndError, Unavailable, describe
from recognd.protocol.events import CameraState
from recognd.settings.file import password_of, suggestion

log = logging.getLogger(__name__)

STALLED_AFTER = 3.0
REOPEN_AFTER = 5.0
"""Seconds without pixels. A stream whose opening timed out halfway can grab, and never decode."""
FIRST_RETRY = 0.25
LAST_RETRY = 4.0


class Frame(NamedTuple):
    pixels: Image
    time: float
    """On the monotonic clock."""


class Camera:
    def __init__(
        self,
        name: str,
        options: settings.Camera,
        opener: Callable[[], Source],
        notify: Callable[[], None],
    ) -> None:
        """`notify` is called, on the camera's thread, when there is a frame or a failure."""
        self.name, self.options = name, options
        self.wanted_from = -math.inf
        """Frames before this time are grabbed, but not converted to pixels."""
        self.problem: str | None = None
        self.frames = self.dropped = self.connections = 0
        self._opener, self._notify = opener, notify
        self._newest: Frame | None = None
        self._connected = False
        self._alive_at = time.monotonic()
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)
        self._thread.start()

    def take(self) -> Frame | None:
        with self._lock:
            frame, self._newest = self._newest, None
        return frame

    def outage(self, now: float) -> CameraState | None:
        """Return the camera's state if frames are not coming."""
        with self._lock:
            if self.problem is None:
                if now - self._alive_at <= STALLED_AFTER:
                    return None
                # The camera's own thread is stuck in the source, and cannot say so.
                self._note(f"no frames are coming from {shown(self.options.source)}")
            return CameraState.STALLED if self._connected else CameraState.OFFLINE

    def stop(self) -> None:
        self._stopping.set()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _run(self) -> None:
        delay = FIRST_RETRY
        while not self._stopping.is_set():
            frames_before = self.frames
            try:
                with closing(self._opener()) as source:
                    self._drain(source)
                if self.frames == frames_before:
                    raise Unavailable(f"{shown(self.options.source)} gave no frames")
                if not isinstance(source, VideoFile):
                    raise Unavailable(f"lost {shown(self.options.source)}")
                if not self.options.loop:
                    self._fail("the video has ended", logging.INFO)
                    return
            except Exception as error:
                self._fail(describe(error))
                delay = FIRST_RETRY if self.frames > frames_before else min(delay * 2, LAST_RETRY)
                self._stopping.wait(delay)

    def _drain(self, source: Source) -> None:
        opened_at = time.monotonic()
        while not self._stopping.is_set() and source.grab():
            if isinstance(source, VideoFile):
                self._stopping.wait(opened_at + source.time - time.monotonic())
            now = time.monotonic()
            # A source proves itself with pixels: one that only grabs must not pass for working.
            if now < self.wanted_from and self.problem is None:
                self._arrived(None, now)
            elif (pixels := source.retrieve()) is not None:
                self._arrived(Frame(pixels, now), now)
                self._notify()
            elif now - max(self._alive_at, opened_at) > REOPEN_AFTER:
                raise Unavailable(f"no pixels are coming from {shown(self.options.source)}")
        if isinstance(source, VideoFile):
            self._stopping.wait(source.interval)  # the last frame's own time on screen

    def _arrived(self, frame: Frame | None, now: float) -> None:
        with self._lock:
            self.frames += 1
            self.connections += not self._connected
            self._connected, self._alive_at, self.problem = True, now, None
            if frame:
                self.dropped += self._newest is not None
                self._newest = frame

    def _fail(self, problem: str, level: int = logging.WARNING) -> None:
        if self._stopping.is_set():
            return
        with self._lock:
            self._connected = False
            self._note(problem, level)
        self._notify()

    def _note(self, problem: str, level: int = logging.WARNING) -> None:
        if problem != self.problem:
            log.log(level, "camera %s: %s", self.name, problem)
        self.problem = problem


def source_opener(config: settings.Settings, plugins: Plugins, name: str) -> Callable[[], Source]:
    """Check what can be checked of a camera without opening it, and return how to open it."""
    require_camera(name, config.cameras)
    options = config.cameras[name]
    password_of(options)
    scheme, colon, address = str(options.source).partition(":")
    if scheme not in plugins.of(Source):
        if not colon or scheme.startswith("/") or address.startswith("//"):
            return partial(open_source, options)
        for broken in plugins.broken:
            if broken.name == scheme:  # no fault of the settings: the other cameras go on
                return partial(_refuse, f"source {scheme} failed: {broken.reason}")
    factory = plugins.choose(Source, scheme).factory
    redact = partial(without_secrets, camera=options)
    return partial(GuardedSource, factory, context_for(config, scheme), address, redact)


def require_camera(name: str, cameras: Collection[str]) -> None:
    if name not in cameras:
        raise RecogndError(f"no camera is called {name!r}{suggestion(name, cameras)}")


def _refuse(reason: str) -> Source:
    raise Unavailable(reason)
