"""What dozing saves and costs at a door that has a visit a minute."""

import statistics
import time
from contextlib import closing
from typing import NamedTuple

from benchmarks.speed import peers
from benchmarks.speed.bench import heading, row
from benchmarks.speed.clips import Walk, film, joined
from benchmarks.speed.live import camera, cpu_seconds, megabytes, stop
from recognd import settings
from recognd.capture.video import VideoFile
from recognd.engine.cameras import doze_of, pipeline_of
from recognd.engine.core import Engine
from recognd.engine.replay import replay
from recognd.settings.file import load_settings


class Stream(NamedTuple):
    label: str
    size: tuple[int, int]
    visits: int
    encoding: str = ""


CONSTANT_RATE = "-b:v 1M -maxrate 1M -bufsize 100k -x264-params nal-hrd=cbr:filler=1"
FULL_HD = Stream("1080p", (1920, 1080), 4)
STREAMS = [
    Stream("640x480", (640, 480), 10),
    Stream("640x480 at a constant bit rate", (640, 480), 10, CONSTANT_RATE),
    FULL_HD,
]


def run(bench):
    visitors = dict(list(bench.set_aside().items())[:10])
    with bench.home("network") as home:
        bench.enrol(home, {name: files[:5] for name, files in visitors.items()})
        recogniser = Engine(load_settings(home.config)).recogniser
        columns = "x decoding, awake", "Dozing", "Named, awake; dozing", "Added delay: median, most"
        heading("A visit of 3 s each minute, and a key frame every 2 s", "", *columns)
        for stream in STREAMS:
            _minutes(bench, recogniser, list(visitors.items())[: stream.visits], stream)
        _eight_cameras(bench, home, next(iter(visitors.items())))


def _empty(bench, stream):
    return film(bench.clips / f"empty-{stream.label}.mp4", [], 18, stream.size, stream.encoding)


def _visit(bench, name, files, stream, arrival):
    path = bench.clips / f"visit-{name}-{stream.label}-{arrival:.2f}.mp4"
    return film(path, [Walk(files[8], arrival, arrival + 3)], 6, stream.size, stream.encoding)


def _minutes(bench, recogniser, visitors, stream):
    """The arrivals are spread over the gap between two key frames."""
    decoding, seconds, named = 0.0, {False: 0.0, True: 0.0}, {False: {}, True: {}}
    for index, (name, files) in enumerate(visitors):
        empty = _empty(bench, stream)
        visit = _visit(bench, name, files, stream, 0.05 + 2 * index / len(visitors))
        clip = joined(
            bench.folder / f"minute-{name}-{stream.label}.mp4", [empty, empty, visit, empty]
        )
        decoding += min(peers.measure(decode, clip)[0] for decode in peers.DECODERS)
        for doze in (False, True):
            cost, names = peers.measure(_recognd(recogniser, doze), clip)
            seconds[doze] += cost
            if name in names:
                named[doze][name] = names[name]
    delays = [at - named[False][name] for name, at in named[True].items() if name in named[False]]
    row(
        stream.label,
        *(f"{seconds[doze] / decoding:.2f}" for doze in (False, True)),
        f"{len(named[False])}; {len(named[True])}, of {len(visitors)}",
        f"{statistics.median(delays):.2f} s, {max(delays):.2f} s",
    )


def _recognd(recogniser, dozing):
    def contender(clip):
        """Return when each name came out: how far the camera had got, not its frame's time."""
        options, names = settings.Camera(source=str(clip), doze=dozing, liveness="off"), {}
        pipeline = pipeline_of("bench", options, recogniser.stages, recogniser.matcher)
        doze = doze_of(options)
        with closing(VideoFile(clip, doze=doze)) as video:
            for event in replay(video, pipeline, doze=doze):
                if event.type == "identity":
                    names.setdefault(event.name, video.time + video.behind)
        return names

    return contender


def _eight_cameras(bench, home, visitor, seconds=30):
    quiet = joined(bench.folder / "quiet.mp4", [_empty(bench, FULL_HD)] * 3)
    busy = _visit(bench, *visitor, FULL_HD, 0.05)
    clips = [busy, *[quiet] * 7]
    home.configure("".join(camera(f"c{n}", clip) + "doze = true\n" for n, clip in enumerate(clips)))
    daemon = home.start()
    time.sleep(5)
    started, before = time.monotonic(), cpu_seconds(daemon)
    time.sleep(seconds)
    share = (cpu_seconds(daemon) - before) / (time.monotonic() - started)
    heading("Eight 1080p cameras, dozing, one with a visit every 6 s", "Measure", "Result")
    row("CPU", f"{share:.0%} of one core")
    row("Peak memory", f"{megabytes(daemon, 'VmHWM'):.0f} MB")
    row("Visits named", home.control.status()["verdicts"].get("known", 0))
    stop(daemon)
