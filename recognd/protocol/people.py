"""Listing and changing who is in the gallery.

`person` is an id, and means nobody else whatever has been renamed since. A request that takes a
`name` in its place looks that up as a name first, then as an id, and then as an external id.
"""

import shlex
from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from recognd.protocol.attributes import SetsAttributes
from recognd.protocol.requests import Id, Jpeg, Label, PageSize, Request

PhotoId = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Who(Struct):
    name: str
    person: str


def merge_advice(one: str, other: str) -> tuple[str, str]:
    """Say what is wrong with two names for one face, and what mends it."""
    command = shlex.join(["recognd", "merge", *["--"] * ("-" in one[0] + other[0]), one, other])
    return (
        f"{one} and {other} seem to have the same face, so neither may be named",
        f"If they are one person, run: {command}",
    )


class PersonEntry(Who):
    photos: int
    external_id: str | None
    groups: tuple[str, ...]
    valid_until: date | None
    expired: bool
    consent: str | None = None


class PeopleList(Struct):
    people: list[PersonEntry]
    next: str | None
    """The `after` of the following page, if there is one."""


class PhotoEntry(Struct, omit_defaults=True):
    photo: int
    impostor: bool
    added: float
    removed: bool = False


class PhotoList(Struct):
    photos: list[PhotoEntry]
    next: str | None


class PhotoOwner(Who):
    photo: int


class Cleared(Who):
    removed: int


class Erasure(Who, omit_defaults=True):
    problem: str | None = None
    """Why their bytes are still on the disk. They are erased as soon as they can be."""


def erasure_advice(problem: str) -> tuple[str, str]:
    return (
        f"Someone who is forgotten is still on the disk ({problem})",
        "They are no longer named or listed, and are erased as soon as it can be written",
    )


class People(Request[PeopleList]):
    """By name. With no `limit`, everyone."""

    after: Label | None = None
    limit: PageSize | None = None


class Describe(Request[PersonEntry]):
    name: str | None = None
    person: Id | None = None
    removed: bool = False
    """Also find someone who has been removed, and is still kept for undo."""


class Photos(Request[PhotoList]):
    """The oldest first. With no `limit`, all."""

    name: str | None = None
    person: Id | None = None
    after: Annotated[str, Meta(pattern=r"^[0-9]{1,19}\Z")] | None = None
    limit: PageSize | None = None
    removed: bool = False
    """Also list those that are only kept for undo."""


class FindPhoto(Request[PhotoOwner]):
    """One of somebody's own photos, by its id or by the `digest` that `crop` gave it."""

    photo: PhotoId | None = None
    digest: Id | None = None


class Photo(Request[Jpeg]):
    photo: PhotoId
    removed: bool = False


class RemovePhoto(Request[Who]):
    photo: PhotoId
    together: bool = False
    """Also remove those that were added with it, from one visit or one video."""


class ClearPhotos(Request[Cleared]):
    """Remove all of a person's own photos. Their attributes, rejections and visits stay."""

    person: Id


class Rename(Request[Who], kw_only=True):
    old: str | None = None
    new: str
    person: Id | None = None
    namesake: bool = False
    """Take the name even if someone else has it."""


class Edit(SetsAttributes[PersonEntry]):
    person: Id


class Merge(Request[PersonEntry]):
    person: Id
    into: Id
    force: bool = False
    dry_run: bool = False
    """Only say what would remain, however unlike their faces are."""


class Forget(Request[Erasure]):
    name: str | None = None
    person: Id | None = None
