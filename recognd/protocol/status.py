"""How the daemon is doing, and making it read its settings again."""

from msgspec import Struct

from recognd.protocol.events import CameraState, Presence
from recognd.protocol.fleet import FleetStatus
from recognd.protocol.history import HistoryStatus
from recognd.protocol.people import Who
from recognd.protocol.requests import Request


class Dozing(Struct):
    """What dozing brings at a camera, or would."""

    on: bool
    key_interval: float
    """Seconds between key frames, and so the most by which dozing delays a name."""
    cost: float | None
    """The part of the decoding time that is left while dozing, if it could be measured."""
    quiet: float
    """The part of the frames that came with nobody in view and nothing moving."""
    dozed: int
    """Frames that were never decoded."""


class CameraStatus(Struct, kw_only=True):
    state: CameraState
    source: str
    problem: str | None = None
    connections: int = 0
    frames: int
    processed: int
    dropped: int = 0
    seconds: float
    lag: float
    delay: float | None = None
    """Seconds by which frames are old when they arrive, at the least. Known for live HLS."""
    usable: int
    skipped: dict[str, int]
    unserved: int
    """Faces in view beyond the largest ones, for which there is no room."""
    fixtures: int
    """Faces in view that never move, and are taken for pictures."""
    zone: list[list[float]] | None
    ignore: list[list[list[float]]]
    dozing: Dozing | None = None
    unsure: dict[str, int]
    """How often a visit has been called that, by reason."""
    advice: str | None = None
    """What would help with the commonest of those reasons."""


class PluginHealth(Struct):
    calls: int
    seconds: float
    faults: int
    fault: str | None
    hung: bool


class Models(Struct):
    detector: str
    extractors: list[str]
    deciding: list[str]
    """Those of them whose scores are used. The others stand in."""
    liveness: list[str]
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
    spoofs: int
    """Of the visits that have ended."""
    erasure_problem: str | None
    """Why someone who is forgotten is still on the disk."""
    history: HistoryStatus
    fleet: FleetStatus | None
    """Nil on a lone device."""
    lookalikes: list[tuple[Who, Who]]
    """People who seem to be one person, enrolled twice."""


class Status(Request[Report]): ...


class Reload(Request[Models]): ...


def who_decides(deciding: list[str], extractors: list[str]) -> str:
    others = ", ".join(name for name in extractors if name not in deciding)
    return f"verdicts come from {' and '.join(deciding)}" + (
        f"; standing by: {others}" if others else ""
    )
