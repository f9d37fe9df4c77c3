"""Cameras that give only stills: how soon they answer, and whom they name."""

import itertools
import time
from functools import partial

import cv2
import numpy as np

from benchmarks.speed.bench import heading, row, timed
from benchmarks.speed.clips import Walk, film
from benchmarks.speed.live import stop
from recognd.capture.video import VideoFile
from tests.capture.servers import http_server

INTERVAL = 0.5
RESIDENTS = 10


def run(bench):
    heading("Stills", "Measure", "Result")
    with bench.home("network") as home:
        bench.enrol(home, bench.indoor_residents(RESIDENTS))
        _submit(bench, home)
        _snapshots(bench, home)


def _jpegs(clip):
    video = VideoFile(clip)
    frames = (np.asarray(video.retrieve()) for _ in iter(video.grab, False))
    return [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames]


def _submit(bench, home):
    name, files = next(iter(bench.indoors.items()))
    clip = film(bench.clips / "still.mp4", [Walk(files[8], 0, 1)], 0.1, (1920, 1080))
    (still := home.folder / "still.jpg").write_bytes(_jpegs(clip)[0])
    home.configure('[cameras.bell]\nsource = "push"\n')
    daemon = home.start()
    assert [visit["name"] for visit in home.control.submit("bell", still)] == [name]
    for label, job in {
        "`Control.submit()` of a 1080p JPEG": partial(home.control.submit, "bell", still),
        "`recognd submit` of the same": partial(home.run, "submit", "bell", still),
        "`recognd --help`, to compare": partial(home.run, "--help"),
    }.items():
        row(label, f"{timed(job, 21) * 1000:.0f} ms")
    stop(daemon)


def _snapshots(bench, home):
    """Residents appear in turn, at every phase of the polling."""
    empty = itertools.cycle(_jpegs(film(bench.clips / "snapshots.mp4", [], 0.3)))
    shown, delays = [empty], []
    with http_server(lambda request: request.reply(next(shown[0]))) as host:
        home.configure(f'[cameras.door]\nsource = "http://{host}/"\ninterval = {INTERVAL}\n')
        daemon, listener = home.start(), home.listen()
        listener.until("heartbeat", cameras={"door": "online"})
        for index, (name, files) in enumerate(list(bench.indoors.items())[:RESIDENTS]):
            clip = film(bench.clips / f"snapshots-{name}.mp4", [Walk(files[8], 0, 1)], 0.3)
            pictures = itertools.cycle(_jpegs(clip))
            time.sleep(1 + INTERVAL * index / RESIDENTS)
            shown[0], appeared = pictures, time.monotonic()
            if listener.until("identity")["name"] == name:
                delays.append((time.monotonic() - appeared) / INTERVAL)
            shown[0] = empty
            listener.until("departure")
        stop(daemon)
    result = f"median {np.median(delays):.1f}, most {max(delays):.1f}"
    row("Intervals of a snapshot camera to a name", f"{result}; {len(delays)} of {RESIDENTS} named")
