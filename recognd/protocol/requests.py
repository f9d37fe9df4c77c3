"""The control socket's requests. Each is a msgpack map whose `op` names one of these classes."""

from typing import Annotated, TypeAlias

import msgspec
from msgspec import Meta

from recognd.protocol.errors import RecogndError

MAX_PICTURES = 16
MAX_PICTURE_SIDE = 4096
MAX_RESTORED_PHOTOS = 100
MAX_STORED_BYTES = 500_000

Side = Annotated[int, Meta(ge=1, le=MAX_PICTURE_SIDE)]
Id = Annotated[str, Meta(pattern=r"^[0-9A-Za-z_-]{1,64}\Z")]
Label = Annotated[str, Meta(max_length=256)]
PhotoId = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Coordinate = Annotated[float, Meta(ge=-MAX_PICTURE_SIDE, le=MAX_PICTURE_SIDE)]


class Picture(msgspec.Struct, frozen=True):
    """Decoded pixels, so that the daemon never parses an image file from outside."""

    width: Side
    height: Side
    bgr: bytes

    def __post_init__(self) -> None:
        if len(self.bgr) != self.width * self.height * 3:
            raise ValueError("bgr must hold width * height * 3 bytes")


class StoredPhoto(msgspec.Struct, frozen=True):
    digest: Id
    jpeg: Annotated[bytes, Meta(max_length=MAX_STORED_BYTES)]
    geometry: Annotated[list[Coordinate], Meta(min_length=14, max_length=14)]
    impostor: bool


class Request(msgspec.Struct, tag_field="op", tag=str.lower, forbid_unknown_fields=True):
    pass


class People(Request):
    pass


class Photos(Request):
    name: str


class Photo(Request):
    photo: PhotoId


class Enroll(Request):
    name: str
    pictures: Annotated[list[Picture], Meta(min_length=1, max_length=MAX_PICTURES)]
    face: Annotated[int, Meta(ge=1)] | None = None
    force: bool = False


class Restore(Request):
    person: Id
    name: str
    photos: Annotated[list[StoredPhoto], Meta(min_length=1, max_length=MAX_RESTORED_PHOTOS)]


class Rename(Request):
    old: str
    new: str


class Forget(Request):
    name: str


class RemovePhoto(Request, tag="remove_photo"):
    photo: PhotoId


class Identify(Request):
    picture: Picture


class Status(Request):
    pass


class Reload(Request):
    pass


class Snapshot(Request):
    camera: Label


class Preview(Request):
    camera: Label
    width: Side = 640


class Visitors(Request):
    pass


class VisitorPhoto(Request, tag="visitor_photo"):
    visit: Label


class EnrollVisit(Request, tag="enroll_visit"):
    visit: Label
    name: str
    force: bool = False


class RejectVisit(Request, tag="reject_visit"):
    visit: Label
    name: str | None = None


GalleryRequest: TypeAlias = (
    People | Photos | Photo | Enroll | Restore | Rename | Forget | RemovePhoto | Identify
)
"""Answered alike with the daemon running or stopped."""
LiveRequest: TypeAlias = (
    Status | Reload | Snapshot | Preview | Visitors | VisitorPhoto | EnrollVisit | RejectVisit
)

_decoder: msgspec.msgpack.Decoder[GalleryRequest | LiveRequest] = msgspec.msgpack.Decoder(
    GalleryRequest | LiveRequest
)


def decode_request(message: bytes | memoryview) -> GalleryRequest | LiveRequest:
    try:
        return _decoder.decode(message)
    except (ValueError, RecursionError) as error:
        raise RecogndError(f"bad request: {error}") from None
