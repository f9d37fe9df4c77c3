"""The types that a plugin sees."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

import msgspec
import numpy as np
import pluggy
from numpy.typing import NDArray

from recognd.protocol.errors import Unavailable
from recognd.settings.file import convert
from recognd.system.files import sha256_of

API_VERSION = 1
"""A plugin module states the version that it was written for as `RECOGND_API`."""
hookimpl = pluggy.HookimplMarker("recognd")

Image: TypeAlias = NDArray[Any]
"""uint8 pixels, (height, width, 3) or a batch of them, always in blue-green-red order."""
Floats: TypeAlias = NDArray[Any]
Labels: TypeAlias = NDArray[Any]
Arrays: TypeAlias = Mapping[str, NDArray[Any]]

SAME_FACE_OVERLAP = 0.5
ALIGNED_SIZE = 112
ALIGNED_LANDMARKS: Floats = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ],
    dtype=np.float32,
)
"""Where alignment puts the eyes, nose tip and mouth corners: the layout of ArcFace and SFace."""


class Box(NamedTuple):
    """A rectangle in pixels."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> float:
        return self.width * self.height

    def overlap(self, other: "Box") -> float:
        """Return the shared area as a part of the smaller box, from 0 to 1."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        if width <= 0 or height <= 0:
            return 0.0
        return width * height / min(self.area, other.area)

    def is_among(self, faces: Iterable["Box"]) -> bool:
        """Tell whether this box marks the same face as one of some others."""
        return any(self.overlap(face) >= SAME_FACE_OVERLAP for face in faces)

    def scaled(self, factor: float) -> "Box":
        """Return the box grown or shrunk about its centre."""
        x, y = self.centre
        width, height = self.width * factor, self.height * factor
        return Box(x - width / 2, y - height / 2, width, height)


@dataclass(frozen=True)
class Detection:
    """A face in an image. `landmarks` is (5, 2), ordered as `ALIGNED_LANDMARKS`."""

    box: Box
    landmarks: Floats
    confidence: float = 1.0
    doubtful: bool = False
    """Set by the host: the confidence is below the detector's `min_confidence`."""


class Download(NamedTuple):
    """A model file that `recognd models fetch` puts in `models_dir`."""

    file: str
    url: str
    sha256: str
    licence: str

    def is_at(self, path: Path) -> bool:
        """Tell whether a file has exactly this content."""
        return sha256_of(path) == self.sha256.lower()


class Options(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    """Subclass this to declare the keys of a plugin's `[plugins.NAME]` table."""


OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Context:
    """What the host hands to a plugin's constructor."""

    models_dir: Path = Path()
    table: Mapping[str, Any] = field(default_factory=dict)
    trained: Arrays | None = None
    """What `Extractor.train` returned, if the user has run `recognd train`."""
    config_dir: Path = Path()
    """Where relative paths in the table start."""

    def options(self, schema: type[OptionsT]) -> OptionsT:
        """Return the plugin's settings table, checked against its `Options` class."""
        return convert(self.table, schema, self.config_dir)

    def model(self, download: Download) -> Path:
        """Return the path of a downloaded model whose hash is right, or raise `Unavailable`."""
        path = self.models_dir / download.file
        if not path.is_file():
            raise Unavailable(f"{path} is missing; run `recognd models fetch`")
        if not download.is_at(path):
            raise Unavailable(f"{path} is damaged; run `recognd models fetch`")
        return path


class Component(ABC):
    """What all kinds of plugin share. A subclass that sets `kind` declares a new kind.

    Plugins offer their classes of that kind through a hook called `recognd_KINDs`, or
    `recognd_liveness`.
    """

    kind: ClassVar[str]
    name: ClassVar[str]
    options: ClassVar[type[Options]] = Options
    downloads: ClassVar[Sequence[Download]] = ()

    model_id: str = ""
    """Must change whenever the output would, other than through options: say, a file's hash."""


class Extractor(Component):
    """Turns aligned faces into vectors, which lie close together for one person."""

    kind = "extractor"
    priority: ClassVar[int] = 0
    """With `extractors = "auto"`, those of a lower priority only stand in."""
    calibration: Path | None = None
    """A file written by `recognd calibrate --output`, which spares users that step."""
    quick: ClassVar[bool] = False
    """It takes about a millisecond, so it can spare a slower one a look at the same face again."""

    def __init__(self, context: Context) -> None:
        """Load the model, or raise `Unavailable` with the reason."""

    @abstractmethod
    def extract(self, faces: Image) -> Floats:
        """Map (n, 112, 112, 3) aligned faces to (n, d) vectors."""

    def distance(self, probes: Floats, templates: Floats) -> Floats:
        """Map (n, d) and (m, d) vectors to (n, m) distances.

        Optional: without it the host compares by normalised correlation. A template is the
        mean of one person's vectors.
        """
        raise NotImplementedError

    def train(self, faces: Image, labels: Labels) -> Arrays:
        """Fit to aligned faces, given each one's person as an integer.

        Optional. The host stores the arrays, and hands them back as `Context.trained`.
        """
        raise NotImplementedError


class Detector(Component):
    """Finds faces. The host crops and scales images to suit the sizes below."""

    kind = "detector"
    priority: ClassVar[int] = 0
    """`detector = "auto"` takes the usable detector with the highest priority."""
    smallest_face: ClassVar[int] = 24
    """The width, in pixels, of the smallest face that it finds reliably."""
    best_face: ClassVar[int] = 64
    """The width from which its landmarks get no better."""
    searches_per_second: ClassVar[float] = 3
    """How often the host may search a whole frame while things move in it."""
    min_confidence: float = 0.85
    """Below this, a detection is "not clearly a face". An instance may set it from its options."""

    def __init__(self, context: Context) -> None:
        """Load the model, or raise `Unavailable` with the reason."""

    @abstractmethod
    def detect(self, image: Image, smallest: int, largest: int) -> Sequence[Detection]:
        """Return the faces in an image. Those outside the two widths may be left out."""


class Source(Component):
    """A camera that `source = "NAME:ADDRESS"` selects. One thread makes every call."""

    kind = "source"

    def __init__(self, context: Context, address: str) -> None:
        """Open the camera, or raise `Unavailable` with the reason; the host will try again."""

    @classmethod
    def probe(cls) -> None:
        """Optional: raise `Unavailable` if no such camera could be opened, for `plugins list`."""

    @abstractmethod
    def grab(self) -> bool:
        """Wait for the next frame, doing as little with it as possible. False means gone."""

    @abstractmethod
    def retrieve(self) -> Image | None:
        """Return the pixels of the frame grabbed last."""

    @abstractmethod
    def close(self) -> None:
        """Release the camera."""


class LivenessCheck(Component):
    """Tells a face that is really there from a picture of one."""

    kind = "liveness"
    confirms: ClassVar[bool] = True
    """Whether it can vouch for a face. One that only ever objects cannot serve `require-live`."""
    interval: ClassVar[float] = 3.0
    """Seconds between routine looks at a face. The host looks sooner when it has a reason."""

    def __init__(self, context: Context) -> None:
        """Load the model, or raise `Unavailable` with the reason."""

    @abstractmethod
    def look(self, frame: Image, face: Detection, time: float, memory: dict[str, Any]) -> float:
        """Return the evidence: 1 or more for live, -1 or less for a spoof, 0 for none.

        All checks' evidence is added up. `memory` starts empty, and is kept for one visit.
        """


class Session(ABC):
    """A network that a `Runtime` has loaded."""

    input_shape: list[int | str | None]
    """A size that is not a number is free."""

    @abstractmethod
    def __call__(self, batch: Floats) -> list[Floats]:
        """Return every output, in the file's order. Several threads may call at once."""


class Runtime(Component):
    """Runs the networks of all other plugins, when `[inference]` names it."""

    kind = "runtime"

    def __init__(self, context: Context) -> None:
        """Raise `Unavailable` with the reason, if its library is missing."""

    @abstractmethod
    def devices(self) -> Iterable[str]:
        """Name, in lower case, the devices that it finds on this machine."""

    @abstractmethod
    def load(self, model: Path, device: str, any_size: bool) -> Session:
        """Load an ONNX file that has one input and holds its weights. The file may not last."""

    def edits(self, device: str) -> str | None:
        """Optional: name a module whose `edit(model)` changes an `onnx.ModelProto` for `load`.

        It runs once for each network, in another process, and the result is cached.
        """
        return None


KINDS = Component.__subclasses__()


def overrides(extractor: Extractor, method: str) -> bool:
    """Tell whether an extractor supplies one of the optional methods."""
    return getattr(type(extractor), method) is not getattr(Extractor, method)
