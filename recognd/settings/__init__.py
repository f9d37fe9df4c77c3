"""The settings: every key, its default and its range. config/recognd.toml explains them."""

import re
import socket
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct, field

from recognd.protocol.errors import RecogndError
from recognd.protocol.events import Liveness, Verdict

LivenessPolicy = Literal["refuse-spoofs", "require-live", "off"]
Port = Annotated[int, Meta(ge=1, le=65535)]
Text = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00-\x1f]*\Z")]
Polygon: TypeAlias = list[list[float]]

MAX_CORNERS = MAX_IGNORED = 100


class BadSetting(RecogndError, ValueError):
    """Never quotes the value, which may be a password. msgspec adds the table to a ValueError."""

    def __init__(self, key: str, problem: str) -> None:
        shown = key if key.isprintable() else repr(key)
        super().__init__(f"{shown}: {problem}" if key else problem)
        self.key, self.problem = key, problem


class Table(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    pass


class Recognition(Table, frozen=True):
    detector: Text = "auto"
    extractors: Text | Annotated[list[Text], Meta(min_length=1)] = "auto"
    false_accept_rate: Annotated[float, Meta(ge=1e-9, le=0.1)] = 0.001

    def __post_init__(self) -> None:
        if isinstance(self.extractors, list) and "auto" in self.extractors:
            raise BadSetting(
                "extractors", 'write "auto" by itself, with no brackets, or list names'
            )


class Inference(Table, frozen=True):
    runtime: Text = "onnxruntime"
    device: Text = "cpu"


class Login(Table, frozen=True, kw_only=True):
    username: Text | None = None
    password: Text | None = None
    password_credential: Text | None = None
    """The name of a systemd credential that holds the password."""

    def __post_init__(self) -> None:
        _check_credential("password", self.password, self.password_credential)


def _check_credential(key: str, value: str | None, credential: str | None) -> None:
    if credential and value:
        raise BadSetting(f"{key}_credential", f"give either this or {key}, not both")
    if "/" in (credential or ""):
        raise BadSetting(f"{key}_credential", "give a credential's name, not a path")


class Camera(Login, frozen=True, kw_only=True):
    source: Annotated[int, Meta(ge=0, le=255)] | Text
    loop: bool = False
    smallest_face: Annotated[int, Meta(ge=32, le=2000)] = 40
    width: Annotated[int, Meta(ge=64, le=8192)] = 640
    height: Annotated[int, Meta(ge=64, le=8192)] = 480
    frame_rate: Annotated[float, Meta(ge=1, le=120)] = 30
    decoder_threads: Annotated[int, Meta(ge=1, le=16)] = 1
    interval: Annotated[float, Meta(ge=0.05, le=60)] = 0.5
    rotate: int = 0
    aspect: Annotated[float, Meta(ge=0.25, le=4)] | None = None
    zone: Polygon | None = None
    ignore: Annotated[list[Polygon], Meta(max_length=MAX_IGNORED)] = field(default_factory=list)
    ca_file: Path | None = None
    doze: bool = False
    liveness: LivenessPolicy = "refuse-spoofs"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rotate not in (0, 90, 180, 270):
            raise BadSetting("rotate", "give 0, 90, 180 or 270 degrees clockwise")
        if self.zone is not None:
            _check_polygon("zone", self.zone)
        for polygon in self.ignore:
            _check_polygon("ignore", polygon)

    @property
    def is_push(self) -> bool:
        return self.source == "push"


def _check_polygon(key: str, corners: Polygon) -> None:
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise BadSetting(key, f"a polygon needs at least 3 points, and at most {MAX_CORNERS}")
    if not all(len(corner) == 2 and all(0 <= value <= 1 for value in corner) for corner in corners):
        raise BadSetting(key, "each point is [x, y], in fractions of the picture from 0 to 1")
    (x0, y0), *others = corners
    spokes = [(x - x0, y - y0) for x, y in others]
    if all(abs(a * d - b * c) < 1e-9 for (a, b), (c, d) in combinations(spokes, 2)):
        raise BadSetting(key, "a polygon's points cannot all lie on one line")


class Retention(Table, frozen=True):
    days: Annotated[int, Meta(ge=0, le=36500)] = 30
    pictures: bool = False


class Audit(Table, frozen=True):
    days: Annotated[int, Meta(ge=1, le=36500)] = 730


class Network(Table, frozen=True):
    """Events over TCP, for subscribers that cannot reach the Unix socket."""

    listen: Text | None = None
    secret_key_file: Path | None = None
    allowed_keys: list[Text] = field(default_factory=list)


class Metrics(Table, frozen=True):
    port: Port | None = None


class Mqtt(Login, frozen=True):
    host: Text = "localhost"
    port: Port | None = None
    tls: bool | None = None
    """Unset: on, unless the broker is on this device."""
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    topic_prefix: Text = "recognd"
    discovery: bool = True
    discovery_prefix: Text = "homeassistant"
    pictures: bool = False


class Fleet(Login, frozen=True):
    url: Text | None = None
    ca_file: Path | None = None


class Web(Table, frozen=True):
    host: Text = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8737
    allowed_hosts: list[Text] = field(default_factory=list)
    allowed_origins: list[Text] = field(default_factory=list)
    compreface_liveness: bool = True

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"https?://[\w.:\[\]-]+", each) for each in self.origins):
            raise BadSetting("allowed_origins", "write each as https://HOST or http://HOST:PORT")

    @property
    def origins(self) -> list[str]:
        """As a browser sends them: in lower case, with no usual port and no last slash."""
        typed = (origin.strip().lower().removesuffix("/") for origin in self.allowed_origins)
        return [each.removesuffix(":443" if each.startswith("https") else ":80") for each in typed]


class Webhook(Table, frozen=True, kw_only=True):
    url: Text
    secret: Text | None = None
    secret_credential: Text | None = None
    events: Annotated[
        list[Literal["identity", "departure", "camera", "gallery"]], Meta(min_length=1)
    ] = field(default_factory=lambda: ["identity", "departure"])
    verdicts: list[Verdict] = field(default_factory=list)
    liveness: list[Liveness] = field(default_factory=list)
    cameras: list[Text] = field(default_factory=list)
    groups: list[Text] = field(default_factory=list)
    max_age: Annotated[float, Meta(ge=1, le=86400)] = 60
    timeout: Annotated[float, Meta(ge=0.1, le=60)] = 10
    ca_file: Path | None = None

    def __post_init__(self) -> None:
        _check_credential("secret", self.secret, self.secret_credential)
        if not self.url.lower().startswith(("https://", "http://")):
            raise BadSetting("url", "an address starts with https:// or http://")
        if not (self.secret or self.secret_credential):
            raise BadSetting("secret", "it is needed; `recognd webhooks --new-secret` makes one")
        if not all(group.strip() for group in self.groups):
            raise BadSetting("groups", "a group's name cannot be empty")


class Settings(Table, frozen=True, kw_only=True):
    state_dir: Path
    runtime_dir: Path
    models_dir: Path
    device: Text = field(default_factory=socket.gethostname)
    recognition: Recognition = field(default_factory=Recognition)
    inference: Inference = field(default_factory=Inference)
    plugins: dict[str, dict[str, Any]] = field(default_factory=dict)
    cameras: dict[str, Camera] = field(default_factory=dict)
    history: Retention = field(default_factory=Retention)
    audit: Audit = field(default_factory=Audit)
    network: Network = field(default_factory=Network)
    metrics: Metrics = field(default_factory=Metrics)
    mqtt: Mqtt = field(default_factory=Mqtt)
    fleet: Fleet = field(default_factory=Fleet)
    web: Web = field(default_factory=Web)
    webhooks: dict[str, Webhook] = field(default_factory=dict)
    config_dir: Path = field(default_factory=Path)
    """Not a key: the folder of the settings file, where relative paths start."""

    def __post_init__(self) -> None:
        if len(self.device) > 64 or set(self.device) & set("/+#"):
            raise BadSetting("device", "it goes into topics: use up to 64 characters, and no / + #")

    @property
    def gallery_file(self) -> Path:
        return self.state_dir / "gallery.db"

    @property
    def server_key_file(self) -> Path:
        return self.network.secret_key_file or self.state_dir / "server.key"
