"""What this device can do: one clip through the real pipeline, wherever networks can run."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from recognd.capture.video import VideoFile
from recognd.demo.clip import Appearance, write_clip
from recognd.engine.cameras import pipeline_of
from recognd.evaluation.survey import shot_of
from recognd.host.guard import Guard
from recognd.host.loader import Plugins, load_plugins
from recognd.host.options import context_for
from recognd.host.runtimes import runtime_of
from recognd.plugin import Runtime
from recognd.protocol.errors import RecogndError
from recognd.protocol.person import Person
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Stages
from recognd.settings import Camera, Inference, Settings
from recognd.vision.samples import sample_photo

SECONDS = 20
"""Of a clip, at most."""
VISIT_EVERY = 4
RESIDENTS = (2, 6, 13)
VISITORS = (2, 21, 6, 30, 13)
SKIN = (0.6, 0.75, 1.0)
"""The liveness networks would pass over a grey face."""
LOAD = 0.8
"""The share of a core that may be planned for, since visitors come in bursts."""


class Stage(NamedTuple):
    name: str
    calls: int
    seconds: float


class Trial(NamedTuple):
    inference: Inference
    video_seconds: float = 0
    stages: tuple[Stage, ...] = ()
    """Decoding first, then each plugin, then the rest."""
    error: str | None = None

    @property
    def load(self) -> float:
        """The share of a core that one such camera takes."""
        return sum(stage.seconds for stage in self.stages) / self.video_seconds

    @property
    def cameras(self) -> int:
        """Each decodes on a thread of its own, and one thread recognises for them all."""
        recognising = self.load - self.stages[0].seconds / self.video_seconds
        return int(LOAD * min(len(os.sched_getaffinity(0)) / self.load, 1 / recognising))


def trials(settings: Settings, video: Path | None) -> Iterator[Trial]:
    """The settings' own choice comes first, and must work."""
    plugins = load_plugins()
    stages = Stages(settings, plugins)
    with TemporaryDirectory() as folder:
        clip = video or _busy_door(Path(folder, "door.avi"))
        yield _trial(stages, clip)
        for inference in _alternatives(settings, plugins) if stages.uses_networks else ():
            try:
                yield _trial(Stages(replace(settings, inference=inference), plugins), clip)
            except RecogndError as error:
                yield Trial(inference, error=str(error))


def _busy_door(path: Path) -> Path:
    cast = [
        Appearance(person, 7, turn * VISIT_EVERY + 1, turn * VISIT_EVERY + 3, 200, 320, tint=SKIN)
        for turn, person in enumerate(VISITORS)
    ]
    return write_clip(path, cast, SECONDS)


def _alternatives(settings: Settings, plugins: Plugins) -> list[Inference]:
    found: list[Inference] = []
    for name, offer in plugins.of(Runtime).items():
        with suppress(RecogndError):  # `plugins list` says why
            runtime = runtime_of(offer.factory, context_for(settings, name))
            devices = Guard(name).load(lambda: sorted(runtime.devices()))  # noqa: B023
            found += (Inference(name, device) for device in devices)
    own = replace(settings.inference, device=settings.inference.device.lower())
    return [inference for inference in found if inference != own]


def _trial(stages: Stages, clip: Path) -> Trial:
    pipeline = pipeline_of("bench", Camera(source=str(clip)), stages, _sample_gallery(stages))
    guards = [stages.detector.guard, *(each.guard for each in stages.extractors.values())]
    guards += (check.guard for check in stages.liveness)
    before = {guard: (guard.calls, guard.seconds) for guard in guards}
    frames, recognising, started = 0, 0.0, time.perf_counter()
    with closing(VideoFile(clip)) as video:
        while video.grab() and video.time <= SECONDS:
            frames += 1
            if video.time >= pipeline.next_look and (frame := video.retrieve()) is not None:
                decoded = time.perf_counter()
                list(pipeline.process(frame, video.time))
                recognising += time.perf_counter() - decoded
    if not (recognising and video.time):
        raise RecogndError(f"{clip} has too few frames that can be decoded")
    decoding = Stage("decoding", frames, time.perf_counter() - started - recognising)
    plugins = [
        Stage(guard.label, guard.calls - calls, guard.seconds - seconds)
        for guard, (calls, seconds) in before.items()
        if guard.calls > calls
    ]
    rest = Stage("the rest", frames, recognising - sum(stage.seconds for stage in plugins))
    return Trial(stages.settings.inference, video.time, (decoding, *plugins, rest))


def _sample_gallery(stages: Stages) -> Matcher:
    """The user's own is left alone. Enrolling also warms the networks up."""
    matcher = Matcher(stages.members, stages.settings.recognition.false_accept_rate)
    for person in RESIDENTS:
        shots = [shot_of("", sample_photo(person, photo), stages.finder) for photo in range(1, 6)]
        if faces := [shot.face for shot in shots if shot.face is not None]:
            matcher.put(Person(str(person), str(person)), stages.extract(faces))
    return matcher
