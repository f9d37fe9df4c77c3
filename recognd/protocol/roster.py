"""Making the gallery match a list of people."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from recognd.protocol.attributes import Tag
from recognd.protocol.faces import MAX_FILES, Crops
from recognd.protocol.requests import Id, Request

MAX_ROWS = 50_000


class RosterRow(Struct, omit_defaults=True):
    row: int
    external_id: Tag
    name: str
    attributes: dict[Literal["groups", "valid_until", "consent"], Any] = field(default_factory=dict)
    """Those that the list has columns for."""
    photo_files: Id | None = None
    """A digest of their photos' files, by which unchanged ones are not looked at again."""


class Line(Struct):
    action: Literal["add", "change", "remove"]
    external_id: str
    name: str
    summary: str


class Problem(Struct):
    row: int
    error: str


class Plan(Struct, kw_only=True):
    lines: list[Line] = field(default_factory=list)
    unchanged: int = 0
    missing: int = 0
    """People with an external id who are not on the list, and stay."""
    drastic: bool = False
    """Whether it removes so many that it must be `confirmed`."""
    problems: list[Problem] = field(default_factory=list)
    """With any, nothing is applied."""
    needs_photos: list[int] = field(default_factory=list)
    """The rows for which `roster_photos` must come first."""
    ignored: list[str] = field(default_factory=list)
    """Columns."""
    change: int | None = None
    """In the audit, once it is applied."""


class Held(Struct): ...


class RosterPhotos(Request[Held]):
    """Have a row's faces held in memory for an hour, ready for `roster`."""

    photo_files: Id
    files: Annotated[list[Crops], Meta(min_length=1, max_length=MAX_FILES)]


class Roster(Request[Plan]):
    rows: Annotated[list[RosterRow], Meta(max_length=MAX_ROWS)]
    remove_missing: bool = False
    expects_photos: bool = False
    """Whether it is a mistake if someone would have none."""
    force: bool = False
    confirmed: bool = False
    dry_run: bool = False
