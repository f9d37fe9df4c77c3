"""What is published, and when.

Nothing about a visit is repeated once it is over, so no restart brings it back. Only its picture
is ever retained, for some minutes.
"""

import json
import logging
import time
from typing import Any

from recognd.bridges.mqtt.broker import Broker
from recognd.bridges.mqtt.discovery import EXPIRY, Discovery
from recognd.bridges.mqtt.pictures import Pictures
from recognd.bridges.mqtt.retained import Retained
from recognd.bridges.mqtt.roster import Roster
from recognd.bridges.mqtt.topics import PICTURE, PICTURE_LEAVES, VISIT, Topics, slug
from recognd.client import (
    CameraChange,
    Event,
    GalleryChange,
    Gap,
    Heartbeat,
    Identity,
    Presence,
    Silence,
)
from recognd.protocol.events import CameraState, VisitFacts

log = logging.getLogger(__name__)

MAX_AGE = 5.0
"""Seconds after which an event is no longer news."""
REPEAT_SECONDS = EXPIRY / 4
SETTLE_SECONDS = 1.0
"""Time for Home Assistant to take in a new configuration, after which it wants the states again."""
NOBODY = dict.fromkeys(("visit", "verdict", "name", "person", "liveness", "time"))


class Bridge:
    def __init__(
        self,
        broker: Broker,
        topics: Topics,
        discovery: Discovery | None,
        roster: Roster,
        pictures: Pictures,
    ) -> None:
        self._broker, self._topics = broker, topics
        self._discovery, self._roster, self._pictures = discovery, roster, pictures
        self._retained = Retained(broker)
        self._online = False
        self._cameras: dict[str, CameraState] = {}
        self._people: dict[str, str] | None = None
        """Names by id, or None until the running daemon has listed them."""
        self._present: list[Presence] = []
        self._last_identities: dict[str, dict[str, Any]] = {}
        self._presence: dict[str, Any] = {}
        self._repeat_at = 0.0
        self._retained_changed = False

    def hear(self, event: Event, present: list[Presence]) -> None:
        """Take an event from the daemon, and who is present after it."""
        if isinstance(event, Gap):
            log.warning("events lost on %s: %d", event.topic, event.missed)
            self._clear_pictures()  # one of them may have been a `forgotten`
            self._roster.refresh()
        elif isinstance(event, Silence):
            self.go_offline("recognd is silent")
        elif event.age > MAX_AGE:
            self.go_offline("dropping events that have come late")
        elif isinstance(event, Heartbeat):
            self._present = present
            self._set_cameras(event.cameras)
            if not self._online:
                self._go_online()
            if time.monotonic() >= self._repeat_at:
                self._repeat_states()
            self._publish_presence()
        else:
            if isinstance(event, Identity) and self._online:
                self._pictures.take(event)
                self._publish_pictures()
            elif isinstance(event, GalleryChange) and event.action == "forgotten":
                self._clear_pictures()  # all, since a stranger's may be theirs from before
            self._broker.publish(self._topics.event(event), json.dumps(event.raw))
            if isinstance(event, Identity):
                self._set_last_identity(event.camera, _sighting(event, event.time))
            elif isinstance(event, CameraChange):
                self._set_cameras(self._cameras | {event.camera: event.state})
            elif isinstance(event, GalleryChange):
                self._roster.refresh()
            if self._online:
                self._present = present
                self._publish_presence()

    def set_people(self, people: dict[str, str]) -> None:
        if not self._online:
            return
        self._people, self._retained_changed = people, True
        for camera, last in list(self._last_identities.items()):
            if last["person"] and last["name"] != (name := people.get(last["person"])):
                self._set_last_identity(camera, last | {"name": name} if name else NOBODY)

    def found_retained(self, topic: str) -> None:
        self._retained.found(topic)
        if topic.endswith(PICTURE_LEAVES):
            self._publish_pictures()
        self._retained_changed = True

    def start_afresh(self) -> None:
        """Tell all that is true now. `online` comes last, so it never vouches for an old state."""
        self._retained.doubt()
        self._clear_pictures()
        self._retained_changed, self._presence = True, {}
        if self._online:
            self.flush()
            judged = {visit.camera: visit for visit in self._present if visit.verdict != "unsure"}
            for camera in self._cameras:
                visit = judged.get(camera)
                self._set_last_identity(camera, _sighting(visit, time.time()) if visit else NOBODY)
            self._publish_presence()
        self._broker.publish(
            self._topics.status, "online" if self._online else "offline", retain=True
        )

    def go_offline(self, reason: str) -> None:
        if self._online:
            log.warning("offline: %s", reason)
            self._online, self._people, self._present = False, None, []
            self._broker.publish(self._topics.status, "offline", retain=True)
            self._clear_pictures()
            self._publish_presence()

    def flush(self) -> None:
        """Bring the retained messages up to date. Without the daemon, nobody knows what that is."""
        if not (self._retained_changed and self._online):
            return
        self._retained_changed = False
        wanted = self._wanted_pictures()
        for camera, state in self._cameras.items():
            wanted[self._topics.camera_state(camera)] = state
        if self._discovery:
            wanted |= self._discovery.stranger() | self._discovery.slots()
            for camera in self._cameras:
                wanted |= self._discovery.camera(camera)
            for person, name in (self._people or {}).items():
                wanted |= self._discovery.person(person, name)
        self._retained.update(wanted, remove_others=self._people is not None)
        self._repeat_at = min(self._repeat_at, time.monotonic() + SETTLE_SECONDS)

    def _go_online(self) -> None:
        log.info("online: recognd is running")
        self._online = True
        self._roster.refresh()  # the gallery may have changed meanwhile
        self.start_afresh()

    def _set_cameras(self, cameras: dict[str, CameraState]) -> None:
        self._retained_changed |= cameras != self._cameras
        self._cameras = cameras

    def _set_last_identity(self, camera: str, last: dict[str, Any]) -> None:
        self._last_identities[camera] = last
        self._broker.publish(self._topics.last_identity(camera), json.dumps(last))

    def _wanted_pictures(self) -> dict[str, str | bytes]:
        places = {self._topics.slot(n): each for n, each in self._pictures.by_slot.items()}
        places |= {self._topics.camera(c): each for c, each in self._pictures.by_camera.items()}
        wanted: dict[str, str | bytes] = {}
        for place, picture in places.items():
            wanted |= {place + PICTURE: picture.jpeg, place + VISIT: picture.visit}
        return wanted

    def _publish_pictures(self) -> None:
        self._retained.update_some(self._wanted_pictures(), PICTURE_LEAVES)

    def _clear_pictures(self) -> None:
        self._pictures.clear()
        self._publish_pictures()

    def _repeat_states(self) -> None:
        self._pictures.expire()
        self._publish_pictures()
        self._repeat_at, self._presence = time.monotonic() + REPEAT_SECONDS, {}
        for camera, state in self._cameras.items():
            self._broker.publish(self._topics.camera_state(camera), state)

    def _publish_presence(self) -> None:
        presence = {
            "people": sorted({slug(visit.person) for visit in self._present if visit.person}),
            "visits": [{"camera": visit.camera} | _who(visit) for visit in self._present],
        }
        if presence != self._presence:
            self._presence = presence
            self._broker.publish(self._topics.presence, json.dumps(presence))


def _who(visit: VisitFacts) -> dict[str, Any]:
    return {key: getattr(visit, key) for key in ("visit", "verdict", "name", "person", "liveness")}


def _sighting(visit: VisitFacts, when: float) -> dict[str, Any]:
    return _who(visit) | {"time": round(when, 3)}
