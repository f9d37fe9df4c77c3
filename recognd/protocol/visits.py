"""Recent visits, and corrections to their verdicts."""

from dataclasses import dataclass

from msgspec import Struct

from recognd.protocol.events import VisitFacts
from recognd.protocol.faces import Added
from recognd.protocol.requests import Jpeg, Label, Request


@dataclass(frozen=True)
class RecentVisit(VisitFacts):
    time: float
    duration: float
    present: bool


class VisitList(Struct):
    visitors: list[RecentVisit]


class Visitors(Request[VisitList]): ...


class VisitorPhoto(Request[Jpeg]):
    visit: Label


class EnrollVisit(Request[Added]):
    visit: Label
    name: str
    force: bool = False


class RejectVisit(Request[Added]):
    visit: Label
    name: str | None = None
