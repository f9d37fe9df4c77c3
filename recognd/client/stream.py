"""What a subscriber makes of the messages that it receives: events, gaps, and who is present."""

import time
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeAlias

import msgspec

from recognd.protocol import events, wire
from recognd.protocol.errors import RecogndError
from recognd.protocol.names import name_key

SILENT_AFTER = 2.8 * wire.HEARTBEAT_SECONDS
"""Just under three heartbeats, so that the news has arrived when the third is due."""


@dataclass(frozen=True)
class Gap:
    """Made by the client: events on a topic were lost. `present` is right by the next heartbeat."""

    topic: str
    missed: int


@dataclass(frozen=True)
class Silence:
    """Made by the client: the daemon has missed three heartbeats, or has restarted.

    Visits that were open will get no departure. The client keeps listening.
    """

    seconds: float


Event: TypeAlias = events.Event | Gap | Silence


class Stream:
    def __init__(
        self,
        types: Collection[type[Event]],
        cameras: Collection[str],
        names: Collection[str],
        catch_up: bool,
    ) -> None:
        self.waiting: deque[Event] = deque()
        self.present: dict[str, events.Presence] = {}
        self.connected = False
        self._types, self._cameras = tuple(types), set(cameras)
        self._names = {name_key(name) for name in names}
        self._catch_up = catch_up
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
            self._follow(topic.decode(), msgspec.msgpack.decode(body))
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
        if raw["v"] != events.VERSION:
            raise RecogndError(
                f"the daemon sends events of version {raw['v']!r}, and this client reads version "
                f"{events.VERSION}; install matching versions"
            )
        if raw["boot"] != self._boot:
            if self.connected:  # however quick the restart, open visits have ended unannounced
                self._lose_daemon()
            self._boot, self._seq = raw["boot"], {}
        self._heard_at, self.connected = time.monotonic(), True
        missed = raw["seq"] - self._seq.get(topic, raw["seq"] - 1) - 1
        self._seq[topic] = raw["seq"]
        if missed > 0:
            self._offer(Gap(topic, missed))
        match event := events.parse_event(raw):
            case events.Heartbeat():
                if self._catch_up:
                    self._announce_missed(raw)
                self.present = {visit.visit: visit for visit in event.present}
            case events.Identity():
                known = self.present.get(event.visit)
                since = known.since if known else event.time
                self.present[event.visit] = msgspec.convert(raw | {"since": since}, events.Presence)
            case events.Departure():
                self.present.pop(event.visit, None)
        if event:
            self._offer(event)

    def _announce_missed(self, heartbeat: dict[str, Any]) -> None:
        for visit in heartbeat["present"]:
            if visit["visit"] not in self.present and visit["verdict"] != events.Verdict.UNSURE:
                self._offer(
                    msgspec.convert(heartbeat | visit | {"type": "identity"}, events.Identity)
                )

    def _lose_daemon(self) -> None:
        assert self._heard_at is not None
        self._offer(Silence(round(time.monotonic() - self._heard_at, 1)))
        self._heard_at, self.connected, self.present = None, False, {}

    def _offer(self, event: Event) -> None:
        if (not self._types or isinstance(event, self._types)) and self.passes(event):
            self.waiting.append(event)
