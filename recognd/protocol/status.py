"""How the daemon is doing, and making it read its settings again."""

from msgspec import Struct

from recognd.protocol.events import CameraState, Presence
from recognd.protocol.requests import Request


class CameraStatus(Struct):
    state: CameraState
    source: str
    problem: str | None
    connections: int
    frames: int
    processed: int
    dropped: int
    seconds: float
    lag: float
    usable: int
    skipped: dict[str, int]


class PluginHealth(Struct):
    calls: int
    seconds: float
    faults: int
    fault: str | None
    hung: bool


class Models(Struct):
    detector: str
    extractors: list[str]
    unused: dict[str, str]
    """Why each plugin that might have been used is not."""
    installed: list[str]
    """The entry points that were there at the start, or at the latest reload."""


class Report(Models):
    device: str
    boot: str
    pid: int
    uptime: float
    people: int
    rebuilding: tuple[int, int] | None
    """How many of how many photos have their new templates."""
    false_accept_rate: float
    threshold: float
    plugins: dict[str, PluginHealth]
    cameras: dict[str, CameraStatus]
    present: list[Presence]
    verdicts: dict[str, int]


class Status(Request[Report]): ...


class Reload(Request[Models]): ...
