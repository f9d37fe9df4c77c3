"""Who came and when, and the strangers who keep coming."""

from typing import Annotated

from msgspec import Meta, Struct

from recognd.protocol.events import Liveness, Verdict
from recognd.protocol.faces import Added, Enrolling
from recognd.protocol.requests import MAX_PAGE, Id, Jpeg, Label, PageSize, Request

Moment = Annotated[float, Meta(ge=-1e12, le=1e12)]
"""Unix seconds."""


class PastVisit(Struct):
    """`visit` is the id that its events had. The person is described as they are now."""

    visit: str
    camera: str
    verdict: Verdict
    name: str | None
    person: str | None
    start: float
    duration: float
    visitor: str | None = None
    pictured: bool = False
    external_id: str | None = None
    groups: tuple[str, ...] = ()
    liveness: Liveness = Liveness.UNKNOWN
    correction: int | None = None
    """The change in the audit that gave it this verdict."""
    doubt: str | None = None
    """Why it was `unsure`."""


class HistoryPage(Struct):
    visits: list[PastVisit]
    next: str | None
    """The `after` of the following page, if there is one."""


class NewVisits(Struct):
    visits: list[PastVisit]
    cursor: str
    """The `cursor` to ask with next time."""
    more: bool


class HistoryStatus(Struct):
    days: int
    pictures: bool
    unwritten: int
    problem: str | None


class ReturningStranger(Struct):
    visitor: str
    visits: int
    first: float
    last: float
    camera: str
    """Where they were seen last."""
    name: str | None = None
    person: str | None = None
    """Who they seem to be, now that another of their visits has been named."""


class StrangerPage(Struct):
    strangers: list[ReturningStranger]
    next: str | None


class History(Request[HistoryPage]):
    """Visits that began from `since` up to, but not at, `until`, in the order of their starts."""

    since: Moment | None = None
    until: Moment | None = None
    person: Id | None = None
    visitor: Id | None = None
    camera: Label | None = None
    newest_first: bool = False
    after: Label | None = None
    limit: PageSize = 100


class HistorySince(Request[NewVisits]):
    """Every visit that has ended since a cursor was given out, once, whatever the clock did."""

    cursor: Label | None = None
    limit: Annotated[int, Meta(ge=0, le=MAX_PAGE)] = MAX_PAGE
    """With 0, the reply only has a cursor for the present."""


class CameraNames(Struct):
    cameras: list[str]


class HistoryCameras(Request[CameraNames]):
    """Those that any visit in the history was at."""


class Strangers(Request[StrangerPage]):
    """Those seen more than once, the latest first."""

    after: Label | None = None
    limit: PageSize = 100


class StrangerPhoto(Request[Jpeg]):
    visitor: Id


class EnrollStranger(Enrolling[Added]):
    """Enrol a returning stranger, and put the name to all of their visits."""

    visitor: Id
