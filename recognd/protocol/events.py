"""The events, as docs/events.md specifies them. msgspec encodes and checks them.

They are dataclasses because a `Struct` cannot have two bases, and they share a visit's fields.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import msgspec

VERSION = 1
LONGEST_LAG = 30.0
"""Seconds by which a frame may precede its event: a dozing camera's 10, and ample to catch up."""
Action: TypeAlias = Literal["enrolled", "renamed", "edited", "corrected", "merged", "forgotten"]


class Verdict(StrEnum):
    KNOWN = auto()
    STRANGER = auto()
    UNSURE = auto()


class Liveness(StrEnum):
    LIVE = auto()
    SPOOF = auto()
    UNKNOWN = auto()


class CameraState(StrEnum):
    ONLINE = auto()
    OFFLINE = auto()
    STALLED = auto()
    DARK = auto()


@dataclass(frozen=True)
class VisitFacts:
    """What everything about a visit has."""

    camera: str
    visit: str
    verdict: Verdict
    name: str | None
    person: str | None
    external_id: str | None = field(default=None, kw_only=True)
    groups: list[str] = field(default_factory=list, kw_only=True)
    visitor: str | None = field(default=None, kw_only=True)
    liveness: Liveness = field(default=Liveness.UNKNOWN, kw_only=True)


@dataclass(frozen=True)
class Sighting(VisitFacts):
    score: float
    box: list[int]


@dataclass(frozen=True)
class Presence(Sighting):
    """An open visit."""

    since: float


@dataclass(frozen=True, kw_only=True)
class Published:
    """What every event has. A pipeline gives the `time`, and an `Envelope` the rest."""

    v: int = VERSION
    type: str
    time: float
    sent: float | None = None
    """None from a daemon older than this field."""
    device: str = ""
    boot: str = ""
    seq: int = 0

    @property
    def topic(self) -> str:
        camera = getattr(self, "camera", None)
        return f"{self.type}/{camera}/" if camera else f"{self.type}/"

    @property
    def age(self) -> float:
        """Seconds since it was sent; more if the daemon itself sat on it, as when it was frozen."""
        fresh_at = min(self.sent or self.time, self.time + LONGEST_LAG)
        return max(time.time() - fresh_at, 0)

    @cached_property
    def raw(self) -> Mapping[str, Any]:
        """The map as it is sent, with any fields that this version does not know."""
        return dict(msgspec.to_builtins(self))


@dataclass(frozen=True, kw_only=True)
class Identity(Sighting, Published):
    """A visit has got its verdict, or the verdict or its liveness has changed."""

    type: Literal["identity"] = "identity"
    repeat: bool = False
    """Whether only the liveness has changed, so that a greeting would be the second."""


@dataclass(frozen=True, kw_only=True)
class Departure(VisitFacts, Published):
    """A visit has ended."""

    type: Literal["departure"] = "departure"
    duration: float


@dataclass(frozen=True, kw_only=True)
class CameraChange(Published):
    type: Literal["camera"] = "camera"
    camera: str
    state: CameraState


@dataclass(frozen=True, kw_only=True)
class GalleryChange(Published):
    type: Literal["gallery"] = "gallery"
    action: Action
    person: str
    into: str | None = None
    """Whom a merged person has become."""


@dataclass(frozen=True, kw_only=True)
class Heartbeat(Published):
    type: Literal["heartbeat"] = "heartbeat"
    present: list[Presence]
    cameras: dict[str, CameraState]


Event: TypeAlias = Identity | Departure | CameraChange | GalleryChange | Heartbeat
_BY_TYPE = {kind.type: kind for kind in get_args(Event)}


def parse_event(raw: Mapping[str, Any]) -> Event | None:
    """Return None for a type that this version does not know."""
    if raw["type"] not in _BY_TYPE:
        return None
    event: Event = msgspec.convert(raw, _BY_TYPE[raw["type"]])
    vars(event)["raw"] = raw
    return event
