"""Handing over faces, to be enrolled or identified."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from recognd.protocol.attributes import Attributes, SetsAttributes
from recognd.protocol.events import Liveness, Verdict
from recognd.protocol.people import Who
from recognd.protocol.requests import (
    MAX_PICTURE_SIDE,
    MAX_PICTURES,
    Id,
    Label,
    PageSize,
    Picture,
    R,
    Request,
)

MAX_FILES = 32
MAX_RESTORED_PHOTOS = 100
MAX_STORED_BYTES = 500_000

Coordinate = Annotated[float, Meta(ge=-MAX_PICTURE_SIDE, le=MAX_PICTURE_SIDE)]
FaceNumber = Annotated[int, Meta(ge=1)]
"""Counting from the left."""
FactKey = Annotated[str, Meta(pattern=r"^[0-9a-z_:]{1,64}\Z")]
Lineage = list[Id]
"""A random word for each write that led to a fact's value."""


class StoredPhoto(Struct, frozen=True):
    digest: Id
    jpeg: Annotated[bytes, Meta(max_length=MAX_STORED_BYTES)]
    geometry: Annotated[list[Coordinate], Meta(min_length=14, max_length=14)]
    impostor: bool


CroppedFaces = Annotated[list[StoredPhoto], Meta(min_length=1, max_length=MAX_PICTURES)]


class Added(Who):
    added: int


class Restored(Added):
    kept_apart: bool
    """Someone who looks different had the name, so this person has been given another."""
    summary: str = ""
    """What has changed."""
    left_out: int = 0
    """Photos that were removed here, and stay so."""


class Crops(Struct):
    """The faces that would be enrolled from one photo or video."""

    photos: CroppedFaces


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


class Enrolling(SetsAttributes[R], kw_only=True):
    """A `name` may be new. A `person` in its place must still be enrolled."""

    name: str | None = None
    person: Id | None = None
    force: bool = False
    namesake: bool = False
    """Make a new person, even if someone has the name. So does another `external_id`."""


class Enroll(Enrolling[Added], kw_only=True):
    pictures: Annotated[list[Picture], Meta(min_length=1, max_length=MAX_PICTURES)]
    face: FaceNumber | None = None
    camera: Label | None = None
    """Where the pictures are from, if they are a camera's frames: a spoof is then refused."""


class Crop(Request[Crops]):
    pictures: Annotated[list[Picture], Meta(min_length=1, max_length=MAX_PICTURES)]
    face: FaceNumber | None = None
    camera: Label | None = None


class EnrollCrops(Enrolling[Outcomes], kw_only=True):
    """Several files at once, so that a stray one is found wherever it comes among them."""

    files: Annotated[list[Crops], Meta(min_length=1, max_length=MAX_FILES)]


class Restore(Request[Restored]):
    person: Id
    name: str
    photos: Annotated[list[StoredPhoto], Meta(max_length=MAX_RESTORED_PHOTOS)]
    attributes: Attributes | None = None
    merged_into: Id | None = None
    lineages: dict[FactKey, Lineage] = field(default_factory=dict)
    """As the export has them, so that a fleet can tell what is out of date."""
    added: dict[FactKey, Annotated[float, Meta(ge=0, le=1e11)]] = field(default_factory=dict)
    """When each photo was first enrolled."""
    revive: bool = False
    """Bring back someone who was forgotten or removed here."""


class Identify(Request[FaceList]):
    picture: Picture
    liveness: bool = False


class Rank(Request[Ranking]):
    """For each face, the `count` people who are most like it, or just one `person`."""

    picture: Picture
    count: PageSize = 1
    person: Id | None = None
    liveness: bool = False
