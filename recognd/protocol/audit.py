"""Who changed the gallery, and taking a change back."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Raw, Struct

from recognd.protocol.history import Moment
from recognd.protocol.requests import Id, Label, PageSize, Request

UNDO_DAYS = 7
"""For how long what has been removed is kept, so that it can be put back."""

ChangeId = Annotated[int, Meta(ge=1, le=2**63 - 1)]
Via = Literal["user", "token", "login", "device", "recognd"]


class Actor(NamedTuple):
    name: str
    via: Via


RECOGND = Actor("recognd", "recognd")


class Part(Struct):
    """What one change did to one person. `person` is nil if they have been forgotten since."""

    person: str | None
    name: str | None
    before: dict[str, Any]
    after: dict[str, Any]


class AuditEntry(Struct):
    change: int
    time: float
    actor: str
    via: Via
    action: str
    person: str | None
    name: str | None
    before: dict[str, Any]
    after: dict[str, Any]
    others: list[Part]
    undoes: int | None
    summary: str


class AuditPage(Struct):
    changes: list[AuditEntry]
    next: str | None


class Undone(Struct):
    name: str | None
    person: str | None
    change: int
    """The one that is taken back."""
    summary: str
    """What taking it back does."""


class Audit(Request[AuditPage]):
    since: Moment | None = None
    until: Moment | None = None
    person: Id | None = None
    newest_first: bool = False
    after: Annotated[str, Meta(pattern=r"^[0-9]{1,18}\Z")] | None = None
    limit: PageSize = 100


class Undo(Request[Undone]):
    change: ChangeId
    dry_run: bool = False


class UndoVisit(Request[Undone]):
    """Take back the latest correction of a visit that still stands."""

    visit: Label
    dry_run: bool = False


class Contents(Struct):
    """What a backup holds."""

    device: str
    time: float
    people: int
    visits: int
    tokens: int
    forgotten: int
    """Of its people, those who have been forgotten here since."""


class Restarting(Struct):
    boot: str
    """The one that is ending."""


class RestoreBackup(Request[Restarting]):
    """Start again, with the backup that has been unpacked in `state_dir` as the state."""


class OnBehalf(Request[Any]):
    """Another request, from whoever has a token or a login. The daemon checks which."""

    credential: Annotated[str, Meta(max_length=4000)]
    request: Raw
