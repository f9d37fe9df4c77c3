"""Looking through a camera."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from recognd.protocol.events import Sighting
from recognd.protocol.requests import MAX_PICTURES, Jpeg, Label, Picture, Request, Side


class Still(Struct):
    picture: Picture


@dataclass(frozen=True)
class FaceInView(Sighting):
    skipped: str | None
    flaw: str | None = None
    """What makes the face poor evidence, or none."""


class View(Jpeg):
    """Boxes are in the source's pixels, whose extent is `width` and `height`."""

    width: int
    height: int
    faces: list[FaceInView]


class Arrivals(Struct):
    visits: list[FaceInView]


class Submit(Request[Arrivals]):
    """Stills of one moment, for a push camera."""

    camera: Label
    pictures: Annotated[list[Picture], Meta(min_length=1, max_length=MAX_PICTURES)]


class Snapshot(Request[Still]):
    camera: Label


class Preview(Request[View]):
    camera: Label
    width: Side = 640
