"""Recent visits, and corrections to their verdicts."""

from dataclasses import dataclass

from msgspec import Struct

from recognd.protocol.events import VisitFacts
from recognd.protocol.faces import Added, Enrolling
from recognd.protocol.requests import Id, Jpeg, Label, Request


@dataclass(frozen=True)
class RecentVisit(VisitFacts):
    time: float
    duration: float
    present: bool
    corrected: bool
    """Whether there is an `enroll_visit` or a `reject_visit` to undo."""
    pictured: bool
    doubt: str | None


class VisitList(Struct):
    visitors: list[RecentVisit]


class Named(Added):
    visitor: str | None
    """The returning stranger whose visit it was."""
    other_visits: int
    """Of theirs, which `enroll_stranger` would name too."""


class Visitors(Request[VisitList]):
    faceless: bool = False
    """Also list those of which no picture is at hand."""


class VisitorPhoto(Request[Jpeg]):
    visit: Label


class HistoryPhoto(Request[Jpeg]):
    visit: Label


class EnrollVisit(Enrolling[Named]):
    visit: Label


class RejectVisit(Request[Added]):
    visit: Label
    name: str | None = None
    person: Id | None = None
