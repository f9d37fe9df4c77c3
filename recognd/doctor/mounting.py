"""What a camera's settings should say about the way that it is mounted, and what it sees."""

from collections.abc import Container, Iterator
from contextlib import suppress

import numpy as np

from recognd.capture.correction import Correction
from recognd.capture.feed import Pixels
from recognd.capture.key_frames import CHECK_GAP
from recognd.client import Control
from recognd.doctor.findings import Finding, hint, ok, problem
from recognd.engine.handlers.faces import pixels_of
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError
from recognd.protocol.requests import Picture
from recognd.protocol.status import Dozing
from recognd.recognition.stages import Stages
from recognd.settings import Camera, Settings
from recognd.vision.finder import Finder
from recognd.vision.geometry import fitted
from recognd.vision.orientation import turn_needed

LONGEST_SIDE = 1280
"""Someone who stands before the camera is found at this size, seven times over, in a moment."""
SURER = 0.01
"""What stretching must add to the detector's confidence. A half-width face gains about 0.05."""


def misshapen(name: str, options: Camera, finder: Finder, frame: Pixels) -> Iterator[Finding]:
    picture = np.asarray(fitted(frame, LONGEST_SIDE))
    turn = turn_needed(finder, picture)
    rotate, topic, where = (options.rotate + turn) % 360, f"camera {name}", f"[cameras.{name}]"
    if turn:
        fact = "faces are upside down" if turn == 180 else "faces lie on their side"
        yield problem(topic, fact, f"Put `rotate = {rotate}` under {where}.")
    if (stretch := _stretch_needed(finder, Correction(turn).apply(picture))) != 1:
        fact = f"faces are too {'narrow' if stretch > 1 else 'wide'}, as if pixels were not square"
        aspect = (options.aspect or 1) * (1 / stretch if rotate % 180 else stretch)
        yield problem(topic, fact, f"Put `aspect = {aspect:g}` under {where}.")


def _stretch_needed(finder: Finder, picture: Image) -> float:
    """Return the aspect at which the detector is surest of a face: recorders halve one side."""

    def sureness(aspect: float) -> float:
        found = (face.detection for face in finder.in_photo(Correction(0, aspect).apply(picture)))
        best = max((face.confidence for face in found if not face.doubtful), default=0.0)
        return best + SURER * (aspect == 1)

    return max((1, 2, 0.5), key=sureness)


def misshapen_while_running(settings: Settings, running: Container[str]) -> Iterator[Finding]:
    control, finder = Control(settings.runtime_dir), None
    for name, options in settings.cameras.items():
        if name in running:
            with suppress(RecogndError, OSError):  # other findings say why there is no picture
                frame = pixels_of(Picture(**control.snapshot(name)))
                finder = finder or Stages(settings).finder
                yield from misshapen(name, options, finder, frame)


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
