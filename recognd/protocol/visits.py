"""Recent visits, and corrections to their verdicts."""

from dataclasses import dataclass

from msgspec import Struct

from recognd.protocol.events import VisitFacts
from recognd.protocol.faces import Added
from recognd.protocol.people import Who
from recognd.protocol.requests import Id, Jpeg, Label, Request


@dataclass(frozen=True)
class RecentVisit(VisitFacts):
    time: float
    duration: float
    present: bool
    corrected: bool
    """Whether there is an `enroll_visit` or a `reject_visit` to undo."""


class VisitList(Struct):
    visitors: list[RecentVisit]


class Visitors(Request[VisitList]): ...


class VisitorPhoto(Request[Jpeg]):
    visit: Label


class HistoryPhoto(Request[Jpeg]):
    visit: Label


class EnrollVisit(Request[Added]):
    visit: Label
    name: str | None = None
    force: bool = False
    person: Id | None = None


class RejectVisit(Request[Added]):
    visit: Label
    name: str | None = None
    person: Id | None = None


class UndoVisit(Request[Who]):
    """Take back the latest correction of a recent visit."""

    visit: Label
