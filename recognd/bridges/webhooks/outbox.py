"""What one receiver has yet to get, and when each is next tried. Time is an argument."""

import hashlib
import math
import random
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import msgspec

from recognd.protocol.events import Event

MAX_WAITING = 1000
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 16.0


@dataclass(eq=False)
class Delivery:
    event: Event
    expires: float
    due: float = -math.inf
    failures: int = 0

    @property
    def id(self) -> str:
        """It follows from the event, so even two bridges give it the same one."""
        origin = f"{self.event.boot} {self.event.topic} {self.event.seq}"
        return f"msg_{hashlib.sha256(origin.encode()).hexdigest()[:32]}"

    @cached_property
    def body(self) -> bytes:
        when = datetime.fromtimestamp(self.event.time, UTC)
        payload = {"type": self.event.type, "timestamp": when, "data": self.event.raw}
        return msgspec.json.encode(payload)

    @property
    def subject(self) -> str:
        """Events about one visit, camera or person arrive in their order. Others may pass."""
        return str(getattr(self.event, "visit", None) or self.event.topic)


class Outbox:
    def __init__(self) -> None:
        self._waiting: list[Delivery] = []
        self._quiet_until = -math.inf

    def add(self, delivery: Delivery) -> None:
        self._waiting.append(delivery)

    def remove(self, delivery: Delivery) -> None:
        self._waiting = [each for each in self._waiting if each is not delivery]

    def forget(self, person: str) -> None:
        self._waiting = [each for each in self._waiting if each.event.raw.get("person") != person]

    def drop_old(self, now: float) -> int:
        """Return how many were given up."""
        before = len(self._waiting)
        self._waiting = [each for each in self._waiting if each.expires > now][-MAX_WAITING:]
        return before - len(self._waiting)

    def next(self) -> tuple[Delivery | None, float]:
        """Return the one to try next, and when."""
        firsts = {each.subject: each for each in reversed(self._waiting)}
        soonest = min(reversed(firsts.values()), key=_urgency, default=None)
        return soonest, max(soonest.due, self._quiet_until) if soonest else math.inf

    def postpone(self, delivery: Delivery, now: float, quiet: float | None) -> None:
        """`quiet` is not None if the receiver wants a rest from everything, of at least so long."""
        pause = min(FIRST_PAUSE * 2 ** min(delivery.failures, 10), LONGEST_PAUSE)
        delivery.failures += 1
        delivery.due = now + pause * random.uniform(0.75, 1)
        if quiet is not None:
            self._quiet_until = max(delivery.due, now + quiet)


def _urgency(delivery: Delivery) -> tuple[float, float]:
    return delivery.due, delivery.event.time
