"""What a subscriber makes of the messages that it receives: events, gaps, and who is present."""

import time
from collections import deque
from collections.abc import Collection
from typing import Any

import msgpack

from recognd.client import events
from recognd.client.events import Event
from recognd.protocol import wire
from recognd.protocol.errors import RecogndError
from recognd.protocol.names import name_key

SILENT_AFTER = 2.8 * wire.HEARTBEAT_SECONDS
"""Just under three heartbeats, so that the news has arrived when the third is due."""


class Stream:
    def __init__(
        self,
        types: Collection[type[Event]],
        cameras: Collection[str],
        names: Collection[str],
    ) -> None:
        self.waiting: deque[Event] = deque()
        self.present: dict[str, events.Presence] = {}
        self.connected = False
        self._types, self._cameras = tuple(types), set(cameras)
        self._names = {name_key(name) for name in names}
        self._boot = ""
        self._seq: dict[str, int] = {}
        self._heard_at: float | None = time.monotonic()

    def patience(self, deadline: float | None) -> int | None:
        """Return the milliseconds to wait for a message: None is for ever."""
        silent_at = None if self._heard_at is None else self._heard_at + SILENT_AFTER
        limits = [limit for limit in (deadline, silent_at) if limit is not None]
        return max(int((min(limits) - time.monotonic()) * 1000) + 1, 0) if limits else None

    def receive(self, frames: list[bytes]) -> None:
        try:
            topic, body = frames
            self._follow(topic.decode(), msgpack.unpackb(body))
        except (ValueError, KeyError, TypeError) as error:
            raise RecogndError(f"received something that is no recognd event: {error!r}") from None

    def hear_nothing(self) -> None:
        if self._heard_at is not None and time.monotonic() - self._heard_at >= SILENT_AFTER:
            self._lose_daemon()

    def passes(self, item: Event | events.Presence) -> bool:
        """A filter applies only to what has the field that it tests."""
        if self._cameras and hasattr(item, "camera") and item.camera not in self._cameras:
            return False
        if self._names and hasattr(item, "name"):
            return item.name is not None and name_key(item.name) in self._names
        return True

    def _follow(self, topic: str, raw: dict[str, Any]) -> None:
        if raw["v"] != wire.VERSION:
            raise RecogndError(
                f"the daemon sends events of version {raw['v']!r}, and this client reads version "
                f"{wire.VERSION}; install matching versions"
            )
        if raw["boot"] != self._boot:
            if self.connected:  # however quick the restart, open visits have ended unannounced
                self._lose_daemon()
            self._boot, self._seq = raw["boot"], {}
        self._heard_at, self.connected = time.monotonic(), True
        missed = raw["seq"] - self._seq.get(topic, raw["seq"] - 1) - 1
        self._seq[topic] = raw["seq"]
        if missed > 0:
            self._offer(events.Gap(topic, missed))
        match event := events.parse_event(raw):
            case events.Heartbeat():
                self.present = {visit.visit: visit for visit in event.present}
            case events.Identity():
                self.present[event.visit] = events.build(events.Presence, raw)
            case events.Departure():
                self.present.pop(event.visit, None)
        if event:
            self._offer(event)

    def _lose_daemon(self) -> None:
        assert self._heard_at is not None
        self._offer(events.Silence(round(time.monotonic() - self._heard_at, 1)))
        self._heard_at, self.connected, self.present = None, False, {}

    def _offer(self, event: Event) -> None:
        if (not self._types or isinstance(event, self._types)) and self.passes(event):
            self.waiting.append(event)
