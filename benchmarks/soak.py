"""Put weeks of reconnects and enrolments through a real daemon, and see whether it grows.

python -m benchmarks.soak [--frames 1000000] [--reconnects 200]

The cameras are MJPEG streams on loopback, which run far faster than real ones and keep hanging up.
"""

import argparse
import itertools
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import cv2

from recognd.client import RecogndError
from recognd.demo.clip import Appearance, compose
from recognd.vision.portrait import encode_jpeg
from recognd.vision.samples import PEOPLE, sample_photo
from tests.support import Home

CAMERAS = 4
POSES_PER_SECOND = 15
COPIES = 32
"""Each picture of the scene is sent as this many frames."""
VISIT, GAP = 2.0, 1.0
CAST = PEOPLE[:20]
GALLERY_SIZE = 10
CHURN_GAP = 0.5
RELOAD_EVERY = 100
WARM_UP, WINDOW = 0.2, 0.1
"""As parts of the run."""
MEMORY_TOLERANCE = 0.05


class Usage(NamedTuple):
    megabytes: float
    threads: int
    descriptors: int


def usage_of(pid: int) -> Usage:
    process = Path("/proc", str(pid))
    facts = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    descriptors = len(list((process / "fd").iterdir()))
    return Usage(int(facts["VmRSS"].split()[0]) / 1024, int(facts["Threads"]), descriptors)


def scene() -> list[bytes]:
    """Return a procession of visitors, 160 pixels square, as parts of an MJPEG stream."""
    cast = [
        Appearance(person, 1, turn * (VISIT + GAP), turn * (VISIT + GAP) + VISIT, 70, 90, 80, 1)
        for turn, person in enumerate(CAST)
    ]
    frames = compose(cast, len(cast) * (VISIT + GAP), POSES_PER_SECOND)
    jpegs = (encode_jpeg(frame[:160, :160], 80) for frame in frames)
    header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    return [header % len(jpeg) + jpeg + b"\r\n" for jpeg in jpegs]


@contextmanager
def cameras(frames_per_connection: int) -> Iterator[str]:
    """Serve the scene, and yield the settings of the cameras that watch it."""
    parts = scene()

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            start = random.randrange(len(parts))
            with suppress(ConnectionError):
                for index in range(frames_per_connection // COPIES):
                    self.wfile.write(parts[(start + index) % len(parts)] * COPIES)
                    time.sleep(1 / POSES_PER_SECOND)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = f'source = "http://127.0.0.1:{server.server_port}/"'
        yield "".join(f"[cameras.camera{number}]\n{source}\n" for number in range(CAMERAS))
        server.shutdown()


def churn(home: Home, tally: Counter[str]) -> Iterator[None]:
    """With each step, do what users do: enrol, rename, forget, look and subscribe."""
    control, enrolled = home.control, deque()
    for step, person in enumerate(itertools.cycle(CAST), 1):
        photos = [cv2.imencode(".png", sample_photo(person, n))[1].tobytes() for n in (1, 2)]
        for photo in photos:
            tally["photos enrolled"] += control.enroll(f"new {step}", photo, force=True)["added"]
        enrolled.append(control.rename(f"new {step}", f"person {step}")["name"])
        if len(enrolled) > GALLERY_SIZE:
            control.forget(enrolled.popleft())
            tally["people forgotten"] += 1
        control.identify(photos[0])
        with suppress(RecogndError):  # it may be between connections
            control.preview("camera0")
        listener = home.listen()
        listener.until("heartbeat")
        listener.socket.close(linger=0)
        if step % RELOAD_EVERY == 0:
            control.reload()
            tally["reloads"] += 1
        yield


def soak(home: Home, frames: int, reconnects: int) -> dict[str, object]:
    tally: Counter[str] = Counter()
    readings: list[tuple[float, Usage]] = []
    with cameras(frames // reconnects) as settings:
        home.configure(settings)
        daemon, started = home.start(), time.monotonic()
        for _ in churn(home, tally):
            time.sleep(CHURN_GAP)
            usage = usage_of(daemon.pid)  # while no client is connected
            status = home.control.status()
            totals = {
                key: sum(camera[key] for camera in status["cameras"].values())
                for key in ("frames", "processed", "connections")
            }
            totals["reconnects"] = totals.pop("connections") - CAMERAS
            done = min(totals["frames"] / frames, totals["reconnects"] / reconnects)
            readings.append((done, usage))
            if len(readings) % 20 == 0:
                print(f"{done:.0%}: {readings[-1][1]}", file=sys.stderr)
            if done >= 1:
                break

    def level(start: float) -> Usage:
        window = [usage for done, usage in readings if done >= start]
        window = window[: max(round(len(readings) * WINDOW), 1)]
        return Usage(*map(statistics.median_high, zip(*window, strict=True)))

    return {
        "seconds": round(time.monotonic() - started),
        **totals,
        "visits": status["verdicts"],
        **tally,
        "after warm-up": level(WARM_UP),
        "at the end": level(1 - WINDOW),
        "peak megabytes": max(usage.megabytes for _, usage in readings),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--reconnects", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Home(Path(folder)) as home:
        home.report = lambda process: None
        report = soak(home, options.frames, options.reconnects)
    before, after = report["after warm-up"], report["at the end"]
    growth = after.megabytes / before.megabytes - 1
    levels = {key: value._asdict() for key, value in report.items() if isinstance(value, Usage)}
    print(json.dumps(report | levels | {"memory growth": f"{growth:+.1%}"}, indent=2))
    more = after.threads > before.threads or after.descriptors > before.descriptors
    sys.exit(1 if growth > MEMORY_TOLERANCE or more else 0)


if __name__ == "__main__":
    main()
