"""Handing over faces, to be enrolled or identified."""

from typing import Annotated

from msgspec import Meta, Struct

from recognd.protocol.events import Verdict
from recognd.protocol.people import Who
from recognd.protocol.requests import MAX_PICTURE_SIDE, MAX_PICTURES, Picture, Request

MAX_RESTORED_PHOTOS = 100
MAX_STORED_BYTES = 500_000

Id = Annotated[str, Meta(pattern=r"^[0-9A-Za-z_-]{1,64}\Z")]
Coordinate = Annotated[float, Meta(ge=-MAX_PICTURE_SIDE, le=MAX_PICTURE_SIDE)]


class StoredPhoto(Struct, frozen=True):
    digest: Id
    jpeg: Annotated[bytes, Meta(max_length=MAX_STORED_BYTES)]
    geometry: Annotated[list[Coordinate], Meta(min_length=14, max_length=14)]
    impostor: bool


class Added(Who):
    added: int


class IdentifiedFace(Struct):
    box: list[int]
    verdict: Verdict
    name: str | None
    score: float
    skipped: str | None


class FaceList(Struct):
    faces: list[IdentifiedFace]


class Enroll(Request[Added]):
    name: str
    pictures: Annotated[list[Picture], Meta(min_length=1, max_length=MAX_PICTURES)]
    face: Annotated[int, Meta(ge=1)] | None = None
    force: bool = False


class Restore(Request[Added]):
    person: Id
    name: str
    photos: Annotated[list[StoredPhoto], Meta(min_length=1, max_length=MAX_RESTORED_PHOTOS)]


class Identify(Request[FaceList]):
    picture: Picture
