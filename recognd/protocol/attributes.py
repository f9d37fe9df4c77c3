"""What an owner may note about a person, beside their name."""

from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

MAX_GROUPS = 32

Tag = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*\Z")]
Groups = Annotated[tuple[Tag, ...], Meta(max_length=MAX_GROUPS)]


class Attributes(Struct, frozen=True, forbid_unknown_fields=True):
    external_id: Tag | None = None
    groups: Groups = ()
    valid_until: date | None = None
    """The last day on which they are matched, by the device's own time zone."""
