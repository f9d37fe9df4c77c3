"""A camera and its pipeline."""

import time

from recognd.capture.camera import Camera
from recognd.capture.sources import shown
from recognd.plugin import Image
from recognd.protocol.errors import Unavailable, encodable
from recognd.protocol.events import CameraState, Event
from recognd.protocol.status import CameraStatus
from recognd.recognition.pipeline import Pipeline


class Station:
    def __init__(self, camera: Camera, pipeline: Pipeline) -> None:
        self.camera, self.pipeline = camera, pipeline
        self.processed = 0
        self.seconds = 0.0
        self.lag = 0.0
        """Seconds from the arrival of the latest frame to the end of its processing."""
        self._frame: Image | None = None

    def step(self) -> list[Event]:
        """Process the newest frame, if there is one."""
        frame, started = self.camera.take(), time.monotonic()
        if frame is None:
            if outage := self.camera.outage(started):
                self._frame = None
                return self.pipeline.interrupt(outage, started)
            return []
        events = self.pipeline.process(frame.pixels, frame.time)
        self.camera.wanted_from = self.pipeline.next_look
        self._frame, finished = frame.pixels, time.monotonic()
        self.processed += 1
        self.seconds += finished - started
        self.lag = finished - frame.time
        return events

    def stop(self) -> list[Event]:
        self.camera.stop()
        return self.pipeline.interrupt(CameraState.OFFLINE, time.monotonic())

    @property
    def state(self) -> CameraState:
        return self.pipeline.state or CameraState.OFFLINE

    @property
    def frame(self) -> Image:
        if self._frame is None:
            reason = self.camera.problem or self.state
            raise Unavailable(f"camera {self.camera.name} has no picture: {reason}")
        return self._frame

    def status(self) -> CameraStatus:
        camera = self.camera
        return CameraStatus(
            state=self.state,
            source=encodable(shown(camera.options.source)),
            problem=camera.problem and encodable(camera.problem),
            connections=camera.connections,
            frames=camera.frames,
            processed=self.processed,
            dropped=camera.dropped,
            seconds=round(self.seconds, 4),
            lag=round(self.lag, 4),
            usable=self.pipeline.usable,
            skipped=dict(self.pipeline.skipped),
        )
