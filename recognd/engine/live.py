"""The engine's live side: the cameras and their visits, which all belong to one thread."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from datetime import date
from pathlib import Path

from recognd.capture.camera import Camera
from recognd.engine.cameras import doze_of, pipeline_of, require_camera, source_opener
from recognd.engine.envelope import Envelope, unix_time
from recognd.engine.recogniser import Recogniser, Undecided
from recognd.engine.recording import record
from recognd.engine.station import LiveStation, PushStation, Station
from recognd.history.keeper import Keeper
from recognd.protocol.events import (
    CameraChange,
    Event,
    GalleryChange,
    Heartbeat,
    Liveness,
    Presence,
)
from recognd.recognition.strangers import Strangers
from recognd.recognition.visit import Visit
from recognd.system.clock import DAY
from recognd.system.mailbox import Mailbox

log = logging.getLogger(__name__)


class Live:
    recogniser: Recogniser
    """Set by the first `adopt`, which also starts the cameras."""

    def __init__(
        self,
        device: str,
        config: Path | None,
        mailbox: Mailbox,
        send: Callable[[Event], None],
        history: Keeper,
    ) -> None:
        self.envelope, self.config = Envelope(device), config
        self.post, self.ask = mailbox.post, mailbox.ask
        """The only ways in from another thread."""
        self.stations: dict[str, Station] = {}
        self.history, self.strangers = history, Strangers()
        self.on_new_day: Callable[[], object] = lambda: None
        self._today = date.today()
        self.verdicts: Counter[str] = Counter()
        """Of the visits that have ended."""
        self.spoofs = 0
        self.started = time.monotonic()
        self._wake, self._send = mailbox.wake, send

    @property
    def present(self) -> list[Visit]:
        pipelines = (station.pipeline for station in self.stations.values())
        return [visit for pipeline in pipelines for visit in pipeline.visits if visit.is_public]

    def station(self, name: str) -> Station:
        require_camera(name, self.stations)
        return self.stations[name]

    def step(self) -> None:
        for station in self.stations.values():
            self.publish(station.step())

    def adopt(self, recogniser: Recogniser) -> None:
        """Change to new settings. Cameras whose own settings are the same stay connected."""
        stages, matcher = recogniser.stages, recogniser.matcher
        cameras = stages.settings.cameras
        old_cameras = self._cameras
        for name, station in list(self.stations.items()):
            if _camera_setup(self.recogniser, name) == _camera_setup(recogniser, name):
                self.publish(station.pipeline.adopt(stages, matcher, time.monotonic()))
            else:
                self.publish(self.stations.pop(name).stop())
        self.recogniser = recogniser
        self.history.adopt(stages.settings.history)
        self.strangers.adopt(stages.members, stages.settings.history.days * DAY)
        for name, options in cameras.items():
            opener = source_opener(stages.settings, stages.plugins, name)
            if name not in self.stations:
                pipeline = pipeline_of(
                    name, options, stages, matcher, self.strangers, self._departed
                )
                if options.is_push:
                    self.stations[name] = PushStation(options, pipeline)
                    continue
                new = Camera(name, options, opener, self._wake, doze_of(options), old_cameras)
                self.stations[name] = LiveStation(new, pipeline)
            elif camera := self.stations[name].camera:
                camera.opener = opener  # its plugin may have been mended
        if not isinstance(matcher, Undecided):
            self._log_setup()

    def gallery_changed(self, changes: Iterable[GalleryChange]) -> None:
        for station in self.stations.values():
            self.publish(station.pipeline.reconsider(time.monotonic()))
        self.publish(changes)

    def disown(self, people: Collection[str]) -> None:
        """Keep those who are about to be forgotten from being learned again, as strangers."""
        for visit in self.present:
            visit.is_forgotten |= any(map(visit.is_named, people))

    def who_is_present(self) -> list[Presence]:
        return [Presence(**vars(v.sighting()), since=unix_time(v.started)) for v in self.present]

    def heartbeat(self) -> None:
        now = time.monotonic()
        self.strangers.expire(now)
        if self._today != date.today():
            self._today = date.today()
            self.on_new_day()
        cameras = {name: station.state for name, station in self.stations.items()}
        self.publish([Heartbeat(time=now, present=self.who_is_present(), cameras=cameras)])

    def stop(self) -> None:
        for station in self.stations.values():
            self.publish(station.stop())
        deadline = time.monotonic() + 0.3
        for camera in self._cameras:
            camera.join(max(deadline - time.monotonic(), 0))

    @property
    def _cameras(self) -> list[Camera]:
        return [station.camera for station in self.stations.values() if station.camera]

    def _departed(self, visit: Visit) -> None:
        self.verdicts[str(visit.match.verdict)] += 1
        self.spoofs += visit.liveness.answer is Liveness.SPOOF
        if visit.is_forgotten and not visit.match.person:
            visit.portraits = []
        record(self.history, visit, self.recogniser)

    def publish(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, CameraChange):
                log.info("camera %s is %s", event.camera, event.state)
            self._send(self.envelope.wrap(event, unix_time(event.time)))

    def _log_setup(self) -> None:
        stages = self.recogniser.stages
        log.info(
            "detector %s; extractors %s; %d enrolled",
            stages.detector.name,
            ", ".join(stages.members) or "none",
            len(self.recogniser.matcher),
        )
        for name, reason in stages.unused.items():
            log.info("%s is not in use: %s", name, reason)
        if not stages.members:
            log.warning("no extractor is usable and calibrated, so nobody will be named")
        if not self.stations:
            log.warning("no camera is set up: add a [cameras.NAME] table to the settings")


def _camera_setup(recogniser: Recogniser, name: str) -> object:
    """Return all the settings that a camera is opened with, its source plugin's table included."""
    settings = recogniser.stages.settings
    camera = settings.cameras.get(name)
    return camera and (camera, settings.plugins.get(str(camera.source).partition(":")[0]))
