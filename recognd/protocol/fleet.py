"""What the fleet's bridge carries between the daemon and the server, and how the fleet is doing."""

import shlex
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from recognd.protocol.faces import FactKey, Lineage, StoredPhoto
from recognd.protocol.history import History, PastVisit
from recognd.protocol.people import Who
from recognd.protocol.requests import MAX_PAGE, Id, Label, Request

PEOPLE_AT_ONCE = 32
PHOTOS_AT_ONCE = 16
"""Few enough that making their templates keeps a `forget` waiting for only a moment."""
REPORT_SECONDS = 10.0
"""The bridge reports to the daemon at least this often."""

Revision = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Position(Struct, frozen=True):
    """The server's revisions that a gallery has taken in. Forgetting waits behind nothing else."""

    changed: Revision = 0
    forgotten: Revision = 0


class Membership(Struct, frozen=True):
    joining: Id
    """New each time that the gallery joins a fleet."""
    fleet: Id | None = None
    """Nil from a `rejoin` until the next contact."""
    mark: Id | None = None
    """The server's latest state that this gallery relies on. An older backup will not know it."""
    position: Position = Position()
    read_only: bool = False
    caught_up: bool = False
    """Whether it has once had all the news since it joined."""


class Fact(Struct, omit_defaults=True):
    """One thing that is so of a person: a field, a photo, or that they are `forgotten`."""

    person: Id
    key: FactKey
    value: Any
    lineage: Lineage
    photo: StoredPhoto | None = None
    """Only on the way to the server."""
    device: str | None = None
    """Who sent it there."""


class News(Struct):
    """The next people to have changed on the server after some position, with all their facts."""

    people: Annotated[dict[Id, list[Fact]], Meta(max_length=PEOPLE_AT_ONCE)]
    forgotten: Annotated[list[Fact], Meta(max_length=2 * MAX_PAGE)]
    photos: Annotated[dict[FactKey, StoredPhoto], Meta(max_length=PHOTOS_AT_ONCE)]
    """Those that were asked for."""
    position: Position
    mark: Id
    more: bool


class Receipt(Struct):
    """Photos, by their facts' keys."""

    lacking: list[str]
    """The position moves on once the same news has come with these."""
    unusable: list[str]


class UnsentVisit(Struct):
    visit: PastVisit
    """Its `person` is the one with whom it is erased, even if its verdict names nobody."""
    age: float
    utc_offset: int


class Upload(Struct):
    """The next of the history's changes, which are numbered."""

    visits: list[UnsentVisit] = []
    erased: list[str] = []
    after: int = 0
    last: int = 0


class Backlog(Struct, frozen=True):
    changes: int = 0
    visits: int = 0

    def __str__(self) -> str:
        counts = {"change": self.changes, "visit": self.visits}
        parts = [f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n]
        return f"{' and '.join(parts) or 'nothing'} to send"


class Unsent(Struct):
    """The first of what waits to be sent."""

    membership: Membership | None
    facts: list[Fact]
    upload: Upload
    backlog: Backlog
    days: int
    cameras: list[str] = field(default_factory=list)


class Clash(Struct):
    """Two people to whom different devices gave the same thing."""

    over: Literal["name", "external_id"]
    first: Who
    second: Who

    @property
    def advice(self) -> tuple[str, str]:
        first, second = self.first.name, self.second.name
        merge = shlex.join(["recognd", "merge", self.second.person, self.first.person])
        if self.over == "name":
            problem, remedy = f"Two people are called {first}", "Give them external ids"
        else:
            problem, remedy = f"{first} and {second} have the same external id", "Edit one"
        return problem, f"{remedy}, or if they are one person, run: {merge}"


class FleetStatus(Struct):
    problem: str | None
    """Why the device is not in touch with its fleet."""
    read_only: bool = False
    backlog: Backlog = Backlog()
    clashes: list[Clash] = field(default_factory=list)

    def __str__(self) -> str:
        state = f"out of touch: {self.problem}" if self.problem else "in touch"
        backlog = f"; {self.backlog}" * (self.backlog != Backlog())
        return f"{'read-only, ' * self.read_only}{state}{backlog}"


class Device(Struct):
    """As it was at its last contact."""

    device: str
    role: str
    access: Literal["read-write", "read-only", "revoked"]
    version: str
    last_contact: float
    silent_for: float
    """Seconds, by the server's clock."""
    backlog: Backlog
    behind: int
    """People whose changes it had yet to take in."""
    cameras: list[str]
    """Those in its history."""


class DeviceList(Struct):
    devices: list[Device]


class FleetHistory(History):
    """The server answers this one, not the daemon."""

    device: Label | None = None


class FleetVisit(PastVisit, kw_only=True):
    device: str


class FleetHistoryPage(Struct):
    visits: list[FleetVisit]
    next: str | None


class Done(Struct): ...


class FleetJoin(Request[Membership]):
    """Join, offering all that the gallery has; or as a member, note what its role may do."""

    fleet: Id
    read_only: bool
    last_visit: Revision
    """The server has this device's visits up to here. If it once had more, all are sent again."""


class FleetRejoin(Request[Done]):
    """Join afresh at the next contact, whichever database answers."""


class FleetLeave(Request[Done]):
    """Keep the gallery as it is, and stop noting its changes."""


class FleetUnsent(Request[Unsent]): ...


class FleetSent(Request[Done]):
    """The server has these facts, and the visits up to one."""

    joining: Id
    mark: Id | None = None
    facts: Annotated[list[Fact], Meta(max_length=MAX_PAGE)] = field(default_factory=list)
    last_visit: Revision | None = None
    erased: list[Label] = field(default_factory=list)


class FleetReceive(Request[Receipt]):
    membership: Membership
    """As it was when the news was fetched. If it has changed since, the news is refused."""
    news: News


class FleetReport(Request[FleetStatus]):
    problem: Annotated[str, Meta(max_length=2000)] | None = None
