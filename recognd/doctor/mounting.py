"""What a camera's settings should say about the way that it is mounted, and what it sees."""

from collections.abc import Container, Iterator
from contextlib import suppress

import numpy as np

from recognd.capture.feed import Pixels
from recognd.capture.key_frames import CHECK_GAP
from recognd.client import Control
from recognd.doctor.findings import Finding, hint, ok, problem
from recognd.engine.handlers.faces import pixels_of
from recognd.protocol.errors import RecogndError
from recognd.protocol.requests import Picture
from recognd.protocol.status import Dozing
from recognd.recognition.stages import Stages
from recognd.settings import Camera, Settings
from recognd.vision.finder import Finder
from recognd.vision.geometry import fitted
from recognd.vision.orientation import turn_needed

LONGEST_SIDE = 1280
"""Someone who stands before the camera is found at this size, four times over, in a moment."""


def turned(name: str, options: Camera, finder: Finder, frame: Pixels) -> Iterator[Finding]:
    if turn := turn_needed(finder, np.asarray(fitted(frame, LONGEST_SIDE))):
        fact = "faces are upside down" if turn == 180 else "faces lie on their side"
        line = f"rotate = {(options.rotate + turn) % 360}"
        yield problem(f"camera {name}", fact, f"Put `{line}` under [cameras.{name}].")


def turned_while_running(settings: Settings, running: Container[str]) -> Iterator[Finding]:
    control, finder = Control(settings.runtime_dir), None
    for name, options in settings.cameras.items():
        if name in running:
            with suppress(RecogndError, OSError):  # other findings say why there is no picture
                frame = pixels_of(Picture(**control.snapshot(name)))
                finder = finder or Stages(settings).finder
                yield from turned(name, options, finder, frame)


def dozing(
    name: str, options: Camera, facts: Dozing | None, *, observed: bool = False
) -> Iterator[Finding]:
    """`observed` says that a daemon has watched the scene, and knows how much of it is quiet."""
    topic = f"camera {name}"
    if facts is None:
        if options.doze:
            advice = "Only streams and files can doze, and only with key frames under 10 s apart."
            yield hint(topic, "doze is on, but no two key frames have been seen", advice)
        return
    saving = "most" if facts.cost is None else f"{1 - facts.cost:.0%}"
    verb = "dozing saves" if options.doze else "`doze = true` would save"
    quiet = f" ({facts.quiet:.0%} of the time so far)" if observed else ""
    delay = f"{max(facts.key_interval, CHECK_GAP):g} s"
    cost = f"a name may come {delay} later, and a visit shorter than that may be missed"
    yield ok(topic, f"{verb} {saving} of the decoding while nothing moves{quiet}; {cost}")
