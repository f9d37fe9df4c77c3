"""What a device tells its fleet: each change to the gallery, as it was made there."""

import uuid
from datetime import date
from typing import TypeAlias

from msgspec import UNSET, Struct, UnsetType, field

from recognd.protocol.attributes import Attributes, Groups, Tag
from recognd.protocol.faces import StoredPhoto
from recognd.protocol.requests import Id


class _Change(Struct, tag_field="kind", tag=True, kw_only=True):
    person: Id
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    """By which the server knows a change that it is sent again."""


class Enrolled(_Change):
    name: str
    attributes: Attributes = Attributes()
    edits: int = 0
    """How often they were renamed or edited. If the fleet has them, the higher count stands."""


class Renamed(_Change):
    name: str


class Edited(_Change):
    external_id: Tag | UnsetType | None = UNSET
    groups: Groups | UnsetType = UNSET
    valid_until: date | UnsetType | None = UNSET


class PhotoAdded(_Change):
    added: float = 0.0
    photo: StoredPhoto | None = None
    """Read from the gallery when the change is sent, so nil if it has been removed since."""


class PhotoRemoved(_Change):
    digest: Id


class Merged(_Change):
    into: Id


class Forgotten(_Change): ...


Change: TypeAlias = Enrolled | Renamed | Edited | PhotoAdded | PhotoRemoved | Merged | Forgotten
