"""Whether names hold however a camera encodes, and however often it gives a picture.

docs/cameras.md has the command and the figures.
"""

import argparse
import itertools
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed.bench import Bench, heading, row
from benchmarks.speed.clips import Walk, film
from recognd.capture.video import VideoFile
from recognd.engine.core import Engine
from recognd.engine.replay import replay
from recognd.protocol.events import CameraState
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stills import Moment
from recognd.settings.file import load_settings
from recognd.vision.zone import EVERYWHERE

CODECS = {
    "H.264": "libx264 -preset ultrafast",
    "H.265": "libx265 -preset ultrafast -x265-params log-level=none",
    "MJPEG": "mjpeg -q:v 4 -strict unofficial",
    "AV1": "libaom-av1 -usage realtime -cpu-used 8 -crf 30",
}
SIZES = [(320, 240), (640, 480), (1920, 1080), (3840, 2160)]
RESIDENTS = 10
LENIENT = 0.1
"""At the default rate, a few hundred strangers would show no difference."""
INTERLACED = "-flags +ildct+ilme"


def matrix(bench, home):
    """Each clip shows a resident and a stranger. An interlaced frame weaves two moments."""
    recogniser = Engine(load_settings(home.config)).recogniser
    (resident, own), (_, other) = (list(bench.indoors.items())[n] for n in (3, 23))
    walks = [Walk(own[7], 0, 2, 0.26, height=0.7), Walk(other[7], 0, 2, 0.74, height=0.7)]
    plain = film(bench.clips / "two.mp4", [walk._replace(stride=0.05) for walk in walks], 1.3)

    def names(clip):
        pipeline = Pipeline("bench", recogniser.stages, recogniser.matcher)
        events = replay(VideoFile(clip), pipeline)
        return sorted(event.name or "" for event in events if event.type == "departure")

    assert names(plain) == ["", resident], names(plain)
    heading("Clips that give the names of the plain one", "", *(f"{w}x{h}" for w, h in SIZES))
    for codec, encoder in CODECS.items():
        depths = ["yuv420p"] if codec == "MJPEG" else ["yuv420p", "yuv420p10le"]
        ways = list(itertools.product((False, True), depths, ("tv", "pc")))
        right = Counter()
        for (width, height), (interlaced, depth, levels) in itertools.product(SIZES, ways):
            filters = f"scale=-2:{height}:out_range={levels},format={depth},"
            filters += "tinterlace=interleave_top,setfield=tff" if interlaced else "framestep=2"
            filters += f",framestep=2,pad={width}:{height}:-1:-1,setsar=1"
            options = f"-vf {filters} -color_range {levels}"
            options += f" -c:v {encoder} {INTERLACED if interlaced and codec == 'H.264' else ''}"
            clip = bench.folder / "coded.mkv"
            subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", plain, *options.split(), clip])
            if (found := names(clip)) == names(plain):
                right[width] += 1
            else:
                print(f"{codec} {width}x{height} {interlaced=} {depth} {levels}: {found}")
            clip.unlink()
        row(codec, *(f"{right[width]} of {len(ways)}" for width, _ in SIZES))


def rates(bench, home):
    """The same three photos of each visitor, as each kind of camera would give them."""
    home.configure(f"[recognition]\nfalse_accept_rate = {LENIENT}\n")
    recogniser = Engine(load_settings(home.config)).recogniser
    stages, matcher = recogniser.stages, recogniser.matcher
    home.configure()

    def pushed(photos):
        moment = Moment("bench", 0, stages, matcher)
        for photo in photos:
            moment.add(photo, EVERYWHERE, 40)
        return Pipeline("bench", stages, matcher).admit(moment, 0)

    def filmed(photos, rate, repeats):
        pipeline, events = Pipeline("bench", stages, matcher), []
        frames = [np.full_like(photos[0], 99)] * 2 + [p for p in photos for _ in range(repeats)]
        for index, frame in enumerate(frames):
            if index / rate >= pipeline.next_look:
                events += pipeline.process(frame, index / rate)
        return events + pipeline.interrupt(CameraState.OFFLINE, len(frames) / rate)

    kinds = {
        "Video at 15 frames a second": lambda photos: filmed(photos, 15, 7),
        "Snapshots every 0.5 s": lambda photos: filmed(photos, 2, 1),
        "Three pushed stills": pushed,
        "One pushed still": lambda photos: pushed(photos[:1]),
    }
    named, visits = Counter(), Counter()
    for index, (name, files) in enumerate(bench.indoors.items()):
        resident = index < RESIDENTS
        for start in range(6 if resident else 0, 15, 3):
            photos = [cv2.imread(str(file)) for file in files[start : start + 3]]
            visits[resident] += 1
            for kind, camera_of in kinds.items():
                names = {event.name for event in camera_of(photos) if event.type == "identity"}
                named[kind, resident] += name in names if resident else any(names)
    columns = f"Residents named, of {visits[True]}", f"Strangers named, of {visits[False]}"
    heading(f"With false_accept_rate = {LENIENT}", "", *columns)
    for kind in kinds:
        row(kind, named[kind, True], named[kind, False])


def main():
    parts = {"matrix": matrix, "rates": rates}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cameras")
    Bench.add_arguments(parser)
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="recognd-") as folder:
        bench = Bench(arguments, Path(folder))
        with bench.home("network") as home:
            bench.enrol(home, bench.indoor_residents(RESIDENTS))
            for name in arguments.only or parts:
                parts[name](bench, home)


if __name__ == "__main__":
    main()
