"""What every kind of source looks like once it is open."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from recognd.capture.addresses import shown
from recognd.capture.correction import Correction
from recognd.capture.key_frames import KeyFrames
from recognd.capture.planes import Planes
from recognd.plugin import Image, Source
from recognd.protocol.errors import Unavailable

Pixels: TypeAlias = Image | Planes
"""An upright frame. `numpy.asarray` gives either kind in blue, green and red."""

SECONDS_TO_ANSWER = 20.0
"""How long a camera may keep silent. Those that wake on demand take up to 12 s to a first frame."""


class NoVideo(Unavailable):
    """A source has opened, but no video was found in it."""


@dataclass
class Doze:
    """What a feed must be told in order to doze."""

    changed: Callable[[Pixels], bool]
    """Whether a frame differs from the one that it was given before."""
    quiet: bool = False
    """Whether nobody is in view and nothing moves. Whoever takes the frames keeps it current."""


class Feed(ABC):
    """Gives frames, and fails by raising. Reconnecting and health are `Camera`'s business."""

    paced = False
    """Whether `grab` returns at once, so that whoever wants real time must wait for `time`."""
    finite = False
    """Whether its end is no fault."""
    time = 0.0
    """Seconds from the opening to the frame grabbed last."""
    interval = 0.0
    """Seconds from one frame to the next, if it is paced."""
    asleep = False
    """Whether the frame grabbed last was left undecoded, to save work."""
    behind = 0.0
    """Seconds by which the frame grabbed last is older than the newest, while catching up."""
    key_frames: KeyFrames | None = None
    """Only a feed that has them can doze."""
    awaits_key_frame = False
    """Whether the packets so far all build on a picture that was sent before the opening."""
    delay: float | None = None
    """Seconds by which its frames are known to be old when they come, as they do in segments."""

    def __init__(self) -> None:
        self.resources = ExitStack()

    @abstractmethod
    def grab(self) -> bool:
        """Move to the next frame, doing as little with it as possible. False means the end."""

    @abstractmethod
    def retrieve(self) -> Pixels | None:
        """Return the frame grabbed last, if it has pixels."""

    def close(self) -> None:
        self.resources.close()


class PluginFeed(Feed):
    def __init__(self, source: Source, correction: Correction) -> None:
        super().__init__()
        self._source, self._correction = source, correction
        self.resources.callback(source.close)

    def grab(self) -> bool:
        return self._source.grab()

    def retrieve(self) -> Image | None:
        frame = self._source.retrieve()
        return None if frame is None else self._correction.apply(frame)


def check_access(path: Path, mode: int) -> None:
    if not os.access(path, os.F_OK):
        raise Unavailable(f"{shown(str(path))} does not exist")
    if not os.access(path, mode):
        raise Unavailable(f"no permission to open {shown(str(path))}")
