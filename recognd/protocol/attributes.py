"""What an owner may note about a person, beside their name."""

from collections.abc import Iterable
from datetime import date
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from recognd.protocol.errors import RecogndError
from recognd.protocol.names import clean_name, name_key
from recognd.protocol.requests import R, Request

MAX_GROUPS = 32
ONE_LINE = r"^[^\x00-\x1f\x7f]*\Z"

Tag = Annotated[str, Meta(min_length=1, max_length=200, pattern=ONE_LINE)]
Consent = Annotated[str, Meta(min_length=1, max_length=1000, pattern=ONE_LINE)]
Groups = Annotated[tuple[Tag, ...], Meta(max_length=MAX_GROUPS)]


class Attributes(Struct, frozen=True, forbid_unknown_fields=True):
    external_id: Tag | None = None
    groups: Groups = ()
    valid_until: date | None = None
    """The last day on which they are matched, by the device's own time zone."""
    consent: Consent | None = None
    """On what ground they are enrolled."""


class SetsAttributes(Request[R], kw_only=True):
    """What is left out stays as it is."""

    external_id: Tag | UnsetType | None = UNSET
    groups: Groups | UnsetType = UNSET
    valid_until: date | UnsetType | None = UNSET
    consent: Consent | UnsetType | None = UNSET

    def attributes(self) -> dict[str, Any]:
        given = {field: getattr(self, field) for field in Attributes.__struct_fields__}
        return {field: value for field, value in given.items() if value is not UNSET}


def distinct_groups(groups: Iterable[str]) -> tuple[str, ...]:
    """Groups are tidied and compared as names are."""
    first_spellings: dict[str, str] = {}
    for group in groups:
        first_spellings.setdefault(name_key(group), clean_name(group))
    if len(first_spellings) > MAX_GROUPS:
        raise RecogndError(f"a person may be in at most {MAX_GROUPS} groups")
    return tuple(first_spellings.values())
