"""Measure liveness on stills and on clips. docs/liveness.md explains the figures.

python -m benchmarks.liveness DATA MODELS_DIR
"""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks import people
from benchmarks.accuracy.bench import RATE, percent, print_table
from recognd.capture.folders import files_in, people_in
from recognd.evaluation.liveness import KINDS, frames_in
from recognd.protocol.events import CameraState, Identity, Liveness
from recognd.protocol.person import Person
from recognd.recognition.liveness import of_stills
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import Pipeline
from recognd.vision.quality import assess_still

EXISTING = click.Path(exists=True, path_type=Path)
SPOOF_SETS = ("spoof-nuaa", "spoof-phone", "spoof-close")
PEOPLE_SETS = ("georgia-tech", "faces94", "lfw-dev", "frmdb")
STILLS, CLIPS, CLIP_FRAMES, FRAME_RATE = 400, 60, 30, 15


@dataclass
class Timeline:
    """When a visit began, and when each thing first happened to it."""

    started: float = math.inf
    named: float = math.inf
    live: float = math.inf
    spoof: float = math.inf
    name: str | None = None


@click.command(help=__doc__)
@click.argument("data", type=EXISTING)
@click.argument("models_dir", type=EXISTING)
@click.option("--scale", default=1.0, help="Reduce the spoof sets, as if seen from further away.")
def main(data: Path, models_dir: Path, scale: float) -> None:
    stages = people.new_stages(models_dir, "yunet", ["onnx"])
    [networks] = (check.plugin for check in stages.liveness)
    recordings = {
        (name, kind): sorted(files_in(data / name / kind), key=_moment)
        for name in SPOOF_SETS
        for kind in KINDS
    }
    videos = {"signers": files_in(data / "video" / "signers"), "door": [data / "door" / "door.mp4"]}

    def read(file: Path):
        return cv2.resize(_read(file), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    def stills(name: str, kind: str):
        if name in videos:
            frames = (frame for file in videos[name] for _, frame in frames_in(file))
            images = (np.asarray(each) for at, each in enumerate(frames) if at % 3 == 0)
        elif name in PEOPLE_SETS:
            images = map(_read, _spread(files_in(data / name), STILLS))
        else:
            images = map(read, _spread(recordings[name, kind], STILLS))
        for image in images:
            for face in stages.finder.in_photo(image)[:1]:
                if assess_still(face).merit:
                    yield image, face.detection

    def clips(name: str, kind: str):
        if name in videos:
            return (list(frames_in(file)) for file in videos[name])
        files = recordings[name, kind]
        runs = (
            files[at : at + CLIP_FRAMES] for at in _spread(range(len(files) - CLIP_FRAMES), CLIPS)
        )
        return ([(at / FRAME_RATE, read(file)) for at, file in enumerate(run)] for run in runs)

    live_sets = (*SPOOF_SETS, *PEOPLE_SETS, *videos)
    odds = {
        name: [networks.log_odds(image, face.box) for image, face in stills(name, "live")]
        for name in live_sets
    }
    click.echo(f"Limits from all sets: {np.round(fit_limits(odds), 1)}; shipped: {networks.limits}")
    still_rows = [["set", "", "limits", "faces", "live", "spoof", "may be named"]]
    clip_rows = [["set", "", "visits", "live", "within 1 s", "spoof", "named", "added ms, p95"]]
    for name, kind in (*recordings, *((name, "live") for name in (*videos, *PEOPLE_SETS))):
        networks.limits = fit_limits({other: odds[other] for other in odds if other != name})
        states = [of_stills(stages.liveness, [still]) for still in stills(name, kind)]
        called = ([each.answer is answer for each in states] for answer in list(Liveness)[:2])
        shares = map(np.mean, (*called, [each.allows_new_name for each in states]))
        limits = "{:.1f}, {:.1f}".format(*networks.limits)
        still_rows.append([name, kind, limits, str(len(states)), *map(percent, shares)])
        if name not in PEOPLE_SETS:
            residents = data / "door" / "people" if name == "door" else None
            clip_rows.append([name, kind, *_clip_figures(clips(name, kind), stages, residents)])
    print_table("Stills, in % called, by limits that were fitted without the set", still_rows)
    print_table("Clips, likewise, under default settings", clip_rows)


def fit_limits(odds: dict[str, list]) -> tuple[float, float]:
    """`spoof` is below 99% of every set's live faces, and `live` is the middle set's median."""
    sets = [[value for value in values if value is not None] for values in odds.values()]
    lowest = min(np.quantile(each, 0.01) for each in sets)
    return float(lowest), float(np.median([*map(np.median, sets)]))


def _clip_figures(clips, stages, residents: Path | None) -> list[str]:
    """The door counts by its visits. Any other clip is one, whose faces are all enrolled."""
    visits, delays = [], []
    for frames in clips:
        if residents:
            albums = {
                name: [face for file in files for face in stages.finder.in_photo(_read(file))[:1]]
                for name, files in people_in(residents).items()
            }
        else:
            middle = np.asarray(frames[len(frames) // 2][1])
            albums = {str(at): [face] for at, face in enumerate(stages.finder.in_photo(middle))}
        matcher = Matcher(stages.members, RATE)
        for name, faces in albums.items():
            matcher.put(Person(name, name), stages.extract([face.pixels for face in faces]))
        unchecked, checked = (_play(frames, stages, matcher, p) for p in ("off", "refuse-spoofs"))
        for name in {visit.name for visit in unchecked} - {None}:
            before, after = (
                min((visit.named for visit in each if visit.name == name), default=math.inf)
                for each in (unchecked, checked)
            )
            delays.append(after - before)
        times = [(each.started, each.named, each.live, each.spoof) for each in checked]
        visits += times if residents or not times else [np.min(times, axis=0)]
    started, named, live, spoof = np.array(visits).T
    shares = np.isfinite(live), live - started <= 1, np.isfinite(spoof), np.isfinite(named)
    delay = 1000 * np.quantile(delays, 0.95, method="inverted_cdf")
    return [str(len(visits)), *(percent(each.mean(), 0) for each in shares), f"{delay:.0f}"]


def _play(frames, stages, matcher: Matcher, policy) -> list[Timeline]:
    pipeline, events = Pipeline("door", stages, matcher, liveness=policy), []
    seen: dict[str, Timeline] = defaultdict(Timeline)
    for time, frame in frames:
        if time >= pipeline.next_look:
            events += pipeline.process(frame, time)
            for visit in pipeline.visits:
                seen[visit.id].started = visit.started
                if (answer := visit.liveness.answer) is not Liveness.UNKNOWN:
                    setattr(seen[visit.id], answer, min(getattr(seen[visit.id], answer), time))
    events += pipeline.interrupt(CameraState.OFFLINE, time)
    announced = [event for event in events if isinstance(event, Identity)]
    for event in reversed(announced):
        if event.name:
            seen[event.visit].named, seen[event.visit].name = event.time, event.name
    return [seen[visit] for visit in {event.visit for event in announced}]


def _moment(file: Path) -> list[float]:
    """NUAA numbers its frames; the others' names are Unix times without the point."""
    numbers = re.findall(r"\d+", file.stem)
    return (
        [*map(int, numbers)] if len(numbers) > 1 else [float(f"{file.stem[:10]}.{file.stem[10:]}")]
    )


def _spread(items, count: int) -> list:
    count = min(count, len(items))
    return [items[int((at + 0.5) * len(items) / count)] for at in range(count)]


def _read(file: Path):
    return cv2.imread(str(file))


if __name__ == "__main__":
    main()
