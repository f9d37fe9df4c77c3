"""The daemon's state, and what happens to it. All of it belongs to the main loop's thread."""

import logging
import time
from collections import Counter
from collections.abc import Iterable

from recognd.capture.camera import Camera, require_camera, source_opener
from recognd.daemon.mailbox import Mailbox
from recognd.daemon.notify import notify
from recognd.daemon.publisher import Publisher, unix_time
from recognd.daemon.station import Station
from recognd.daemon.visitors import Visitors
from recognd.engine.service import Recogniser
from recognd.protocol.person import Person
from recognd.recognition.pipeline import Event, Pipeline
from recognd.recognition.visit import Visit

log = logging.getLogger(__name__)


class Core:
    def __init__(self, recogniser: Recogniser, publisher: Publisher, mailbox: Mailbox) -> None:
        self.publisher = publisher
        self.stations: dict[str, Station] = {}
        self.visitors = Visitors()
        self.verdicts: Counter[str] = Counter()
        """Of the visits that have ended."""
        self.started = time.monotonic()
        self.recogniser = recogniser
        self._mailbox = mailbox
        self.adopt(recogniser)

    @property
    def present(self) -> list[Visit]:
        pipelines = (station.pipeline for station in self.stations.values())
        return [visit for pipeline in pipelines for visit in pipeline.visits if visit.is_public]

    def station(self, name: str) -> Station:
        require_camera(name, self.stations)
        return self.stations[name]

    def step(self) -> None:
        for station in self.stations.values():
            self._publish(station.step())

    def adopt(self, recogniser: Recogniser) -> None:
        """Change to new settings. Cameras whose own settings are the same stay connected."""
        stages, matcher = recogniser.stages, recogniser.matcher
        cameras = stages.settings.cameras
        for name, station in list(self.stations.items()):
            if _camera_setup(self.recogniser, name) == _camera_setup(recogniser, name):
                self._publish(station.pipeline.adopt(stages, matcher, time.monotonic()))
            else:
                self._publish(self.stations.pop(name).stop())
        self.recogniser = recogniser
        for name, options in cameras.items():
            if name not in self.stations:
                opener = source_opener(stages.settings, stages.plugins, name)
                camera = Camera(name, options, opener, self._mailbox.wake)
                pipeline = Pipeline(
                    name, stages, matcher, options.smallest_face, on_departure=self._departed
                )
                self.stations[name] = Station(camera, pipeline)
        self._log_setup()

    def gallery_changed(self, action: str, person: Person) -> None:
        now = time.monotonic()
        for station in self.stations.values():
            self._publish(station.pipeline.reconsider(now))
        if action == "forgotten":
            self.visitors.forget(person)
        elif action == "renamed":
            self.visitors.rename(person)
        self._publish([{"type": "gallery", "time": now, "action": action, "person": person.id}])

    def who_is_present(self) -> list[Event]:
        return [visit.identity() | {"since": unix_time(visit.started)} for visit in self.present]

    def heartbeat(self) -> None:
        now = time.monotonic()
        self.visitors.expire(now)
        cameras = {name: station.state for name, station in self.stations.items()}
        present = self.who_is_present()
        self._publish([{"type": "heartbeat", "time": now, "present": present, "cameras": cameras}])

    def report_to_systemd(self) -> None:
        cameras = ", ".join(f"{name} {station.state}" for name, station in self.stations.items())
        people = f"{len(self.recogniser.matcher)} enrolled, {len(self.present)} present"
        notify(STATUS=f"{cameras or 'no cameras'}; {people}")
        if not self.recogniser.stages.stuck:
            notify(WATCHDOG=1)

    def stop(self) -> None:
        for station in self.stations.values():
            self._publish(station.stop())
        deadline = time.monotonic() + 0.3
        for station in self.stations.values():
            station.camera.join(max(deadline - time.monotonic(), 0))

    def _departed(self, visit: Visit) -> None:
        self.verdicts[str(visit.match.verdict)] += 1
        self.visitors.remember(visit)

    def _publish(self, events: Iterable[Event]) -> None:
        for event in events:
            if event["type"] == "camera":
                log.info("camera %s is %s", event["camera"], event["state"])
            self.publisher.publish([event])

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
