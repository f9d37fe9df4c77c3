"""Handing over faces, to be enrolled or identified."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from recognd.protocol.attributes import Attributes
from recognd.protocol.events import Liveness, Verdict
from recognd.protocol.people import Who
from recognd.protocol.requests import (
    MAX_PICTURE_SIDE,
    MAX_PICTURES,
    Id,
    Label,
    PageSize,
    Picture,
    Request,
)

MAX_FILES = 32
MAX_RESTORED_PHOTOS = 100
MAX_STORED_BYTES = 500_000

Coordinate = Annotated[float, Meta(ge=-MAX_PICTURE_SIDE, le=MAX_PICTURE_SIDE)]
FaceNumber = Annotated[int, Meta(ge=1)]
"""Counting from the left."""


class StoredPhoto(Struct, frozen=True):
    digest: Id
    jpeg: Annotated[bytes, Meta(max_length=MAX_STORED_BYTES)]
    geometry: Annotated[list[Coordinate], Meta(min_length=14, max_length=14)]
    impostor: bool


class Added(Who):
    added: int


class Restored(Added):
    kept_apart: bool
    """Someone who looks different had the name, so this person has been given another."""


class Crops(Struct):
    """The faces that would be enrolled from one photo or video."""

    photos: Annotated[list[StoredPhoto], Meta(min_length=1, max_length=MAX_PICTURES)]


class Outcomes(Struct):
    files: list[dict[str, Any]]
    """For each, the reply or the refusal that `enroll` would give."""


class IdentifiedFace(Struct, omit_defaults=True):
    box: list[int]
    verdict: Verdict
    name: str | None
    score: float
    skipped: str | None
    liveness: Liveness | None = None
    """Left out unless it was asked for."""


class FaceList(Struct):
    faces: list[IdentifiedFace]


class Resemblance(Who):
    named: bool
    """Whether `identify` gives the face this name. If not, no score is a reason to."""
    score: float
    threshold: float


class RankedFace(Struct):
    box: list[int]
    landmarks: list[list[int]]
    confidence: float
    """The detector's."""
    skipped: str | None
    liveness: Liveness
    people: list[Resemblance]


class Ranking(Struct):
    faces: list[RankedFace]


class Enroll(Request[Added], kw_only=True):
    """A `name` may be new. A `person` in its place must still be enrolled."""

    name: str | None = None
    person: Id | None = None
    pictures: Annotated[list[Picture], Meta(min_length=1, max_length=MAX_PICTURES)]
    face: FaceNumber | None = None
    force: bool = False
    camera: Label | None = None
    """Where the pictures are from, if they are a camera's frames: a spoof is then refused."""


class Crop(Request[Crops]):
    pictures: Annotated[list[Picture], Meta(min_length=1, max_length=MAX_PICTURES)]
    face: FaceNumber | None = None
    camera: Label | None = None


class EnrollCrops(Request[Outcomes], kw_only=True):
    """Several files at once, so that a stray one is found wherever it comes among them."""

    name: str | None = None
    person: Id | None = None
    files: Annotated[list[Crops], Meta(min_length=1, max_length=MAX_FILES)]
    force: bool = False


class Restore(Request[Restored]):
    person: Id
    name: str
    photos: Annotated[list[StoredPhoto], Meta(max_length=MAX_RESTORED_PHOTOS)]
    attributes: Attributes | None = None


class Identify(Request[FaceList]):
    picture: Picture
    liveness: bool = False


class Rank(Request[Ranking]):
    """For each face, the `count` people who are most like it, or just one `person`."""

    picture: Picture
    count: PageSize = 1
    person: Id | None = None
    liveness: bool = False
