"""A camera and its pipeline."""

import math
import time
from abc import ABC, abstractmethod

from msgspec.structs import replace

from recognd import settings
from recognd.capture.addresses import shown
from recognd.capture.camera import Camera
from recognd.capture.feed import Pixels
from recognd.plugin import Image
from recognd.protocol.doubts import ADVICE
from recognd.protocol.errors import Unavailable, encodable
from recognd.protocol.events import CameraState, Event
from recognd.protocol.status import CameraStatus, Dozing
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stills import Moment
from recognd.vision.tracking import PATIENCE


class Station(ABC):
    camera: Camera | None = None

    def __init__(self, options: settings.Camera, pipeline: Pipeline) -> None:
        self.options, self.pipeline = options, pipeline
        self.processed = 0
        self.seconds = 0.0
        self.lag = 0.0
        """Seconds from the arrival of the latest frame to the end of its processing."""
        self._frame: Pixels | None = None

    @abstractmethod
    def step(self) -> list[Event]:
        """Do whatever is due. It is called on each frame, and at least once a second."""

    def stop(self) -> list[Event]:
        if self.camera:
            self.camera.stop()
        return self.pipeline.interrupt(CameraState.OFFLINE, time.monotonic())

    @property
    def state(self) -> CameraState:
        return self.pipeline.state or CameraState.OFFLINE

    @property
    def frame(self) -> Pixels:
        if self._frame is None:
            reason = (self.camera.problem or self.state) if self.camera else "none was submitted"
            raise Unavailable(f"camera {self.pipeline.camera} has no picture: {reason}")
        return self._frame

    def status(self) -> CameraStatus:
        return CameraStatus(
            state=self.state,
            source=encodable(shown(self.options.source)),
            frames=self.processed,
            processed=self.processed,
            seconds=round(self.seconds, 4),
            lag=round(self.lag, 4),
            usable=self.pipeline.usable,
            skipped=dict(self.pipeline.skipped),
            unserved=self.pipeline.unserved,
            fixtures=self.pipeline.fixtures,
            zone=self.options.zone,
            ignore=self.options.ignore,
            unsure=dict(self.pipeline.unsure.most_common()),
            advice=next((ADVICE[why] for why, _ in self.pipeline.unsure.most_common(1)), None),
        )

    def _count(self, frames: int, arrived: float, started: float) -> None:
        finished = time.monotonic()
        self.processed += frames
        self.seconds += finished - started
        self.lag = finished - arrived


class LiveStation(Station):
    camera: Camera

    def __init__(self, camera: Camera, pipeline: Pipeline) -> None:
        super().__init__(camera.options, pipeline)
        self.camera = camera

    def step(self) -> list[Event]:
        frame, started = self.camera.take(), time.monotonic()
        if frame is None:
            if outage := self.camera.outage(started):
                self._frame = None
                return self.pipeline.interrupt(outage, started)
            return []
        events = self.pipeline.process(frame.pixels, frame.time)
        self.camera.handled(self.pipeline.next_look, self.pipeline.is_quiet)
        if not self.pipeline.was_unlit:
            self._frame = frame.pixels
        self._count(1, frame.time, started)
        return events

    def status(self) -> CameraStatus:
        camera = self.camera
        return replace(
            super().status(),
            problem=camera.problem and encodable(camera.problem),
            connections=camera.connections,
            frames=camera.frames,
            dropped=camera.dropped,
            delay=camera.delay and round(camera.delay, 1),
            dozing=dozing_of(camera),
        )


class PushStation(Station):
    """Its visits stay open for as long as those of a face that has left a video's picture."""

    _ends_at = -math.inf

    def step(self) -> list[Event]:
        if (now := time.monotonic()) < self._ends_at:
            return []
        return self.pipeline.admit(None, now)

    def admit(self, moment: Moment, stills: list[Image], started: float) -> list[Event]:
        self._frame, self._ends_at = stills[-1], time.monotonic() + PATIENCE
        self._count(len(stills), started, started)
        return self.pipeline.admit(moment, time.monotonic())


def dozing_of(camera: Camera) -> Dozing | None:
    keys = camera.key_frames
    if not (keys and keys.interval):
        return None
    cost = keys.dozing_cost
    return Dozing(
        on=camera.options.doze,
        key_interval=round(keys.interval, 2),
        cost=None if cost is None else round(cost, 2),
        quiet=round(camera.quiet_frames / max(camera.frames, 1), 2),
        dozed=camera.dozed,
    )
