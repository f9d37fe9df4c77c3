"""Looking through a camera."""

from dataclasses import dataclass

from msgspec import Struct

from recognd.protocol.events import Sighting
from recognd.protocol.requests import Jpeg, Label, Picture, Request, Side


class Still(Struct):
    picture: Picture


@dataclass(frozen=True)
class FaceInView(Sighting):
    skipped: str | None


class View(Jpeg):
    """Boxes are in the source's pixels, whose extent is `width` and `height`."""

    width: int
    height: int
    faces: list[FaceInView]


class Snapshot(Request[Still]):
    camera: Label


class Preview(Request[View]):
    camera: Label
    width: Side = 640
