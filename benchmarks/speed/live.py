"""A real daemon, measured from outside: delay, many cameras, memory, start-up, a huge gallery."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.speed.bench import SETUPS, heading, row, timed
from benchmarks.speed.clips import RATE, Walk, film
from recognd.capture.folders import people_in
from recognd.engine.core import Engine
from recognd.gallery import templates
from recognd.protocol.person import Person
from recognd.settings.file import load_settings

VISITS = 40
CROWD = 10_000


def run(bench):
    heading("The running daemon", "Measure", "Result")
    web = list(people_in(bench.data / "lfw-dev").items())
    hundred = bench.indoor_residents(10) | {name: files[:5] for name, files in web[:90]}
    for setup in SETUPS:
        with bench.home(setup) as home:
            bench.enrol(home, hundred)
            _start_and_memory(bench, home, SETUPS[setup])
            if setup == "network":
                _delay(bench, home)
                _eight_cameras(bench, home)
                _huge_gallery(bench, home)


def camera(name, clip, loop=True):
    """A composed clip is a moving photo, and so is played with liveness off."""
    return f'[cameras.{name}]\nsource = "{clip}"\nloop = {str(loop).lower()}\nliveness = "off"\n'


def stop(daemon):
    daemon.terminate()
    daemon.wait()


def megabytes(daemon, key):
    lines = Path(f"/proc/{daemon.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) * 1024 / 1e6


def cpu_seconds(daemon):
    fields = Path(f"/proc/{daemon.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _passing(bench, index):
    """Someone in view throughout, who starts afresh every four seconds."""
    name, files = list(bench.indoors.items())[index * 2]
    return film(bench.clips / f"passing-{name}.mp4", [Walk(files[8], 0, 4)], 4)


def _start_and_memory(bench, home, label):
    door = camera("door", _passing(bench, 0))
    home.configure(door.replace("off", "refuse-spoofs") if label == SETUPS["liveness"] else door)
    starts = []
    for attempt in range(5):
        started = time.perf_counter()
        daemon = home.start()
        starts.append(time.perf_counter() - started)
        if attempt < 4:
            stop(daemon)
    row(f"Start to ready, 100 people ({label})", f"{np.median(starts):.2f} s")
    time.sleep(6)
    home.control.reload()
    time.sleep(4)
    memory = f"{megabytes(daemon, 'VmRSS'):.0f} MB, peak {megabytes(daemon, 'VmHWM'):.0f} MB"
    row(f"Resident memory, one camera, 100 people, a reload ({label})", memory)
    if label == SETUPS["network"]:
        importing = [sys.executable, "-c", "import recognd.client"]
        for name, job in {
            "`recognd --help`": lambda: home.run("--help"),
            "`recognd status`": lambda: home.run("status"),
            "Python importing the client": lambda: subprocess.run(importing, check=True),
        }.items():
            row(name, f"{timed(job, 9):.2f} s")
    stop(daemon)


def _delay(bench, home):
    """Residents appear from nowhere, in turn, at every phase of the daemon's looks."""
    people = list(bench.indoors.items())[:10]
    arrivals = [(30 + visit * 49) / RATE for visit in range(VISITS)]
    walks = [
        Walk(people[n % 10][1][5 + n // 10], at - 1e-6, at + 1.0, 0.2 + n % 2 * 0.6, stride=0.05)
        for n, at in enumerate(arrivals)
    ]
    clip = film(bench.clips / "arrivals.mp4", walks, arrivals[-1] + 2)
    home.configure()
    daemon, listener = home.start(), home.listen()
    listener.until("heartbeat")
    home.configure(camera("door", clip, loop=False))
    home.control.reload()
    opened = listener.until("camera", state="online")["time"]
    delays = {}
    while (event := listener.until(None))["type"] != "camera":
        if event["type"] == "identity" and event["name"]:
            visit = int(np.searchsorted(arrivals, event["time"] - opened + 0.01)) - 1
            if event["name"] == people[visit % 10][0]:
                delays.setdefault(visit, time.time() - opened - arrivals[visit])
    median, high = np.percentile(list(delays.values()), [50, 95]) * 1000
    result = (
        f"median {median:.0f} ms, 95th percentile {high:.0f} ms; {len(delays)} of {VISITS} named"
    )
    row("From a face appearing to its name at a subscriber", result)
    stop(daemon)


def _eight_cameras(bench, home, seconds=30):
    home.configure("".join(camera(f"c{n}", _passing(bench, n)) for n in range(8)))
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])  # inherited by the daemon
    daemon = home.start()
    os.sched_setaffinity(0, cores)
    time.sleep(3)

    def reading():
        cameras = home.control.status()["cameras"].values()
        frames, lag = sum(c["frames"] for c in cameras), max(c["lag"] for c in cameras)
        time.sleep(0.25)
        return time.monotonic(), cpu_seconds(daemon), frames, lag

    readings = np.array([reading() for _ in range(seconds * 4)])
    wall, cpu, frames, _ = readings[-1] - readings[0]
    early, late = (np.median(half) * 1000 for half in np.array_split(readings[:, 3], 2))
    result = f"{cpu / wall:.0%} of it at {frames / wall / 8:.1f} fps each; the slowest camera lags "
    row("Eight cameras on one core", f"{result}{early:.0f} ms early on, {late:.0f} ms later")
    stop(daemon)


def _huge_gallery(bench, home):
    """The crowd is one real photo with random templates: only their number matters here."""
    service = Engine(load_settings(home.config))
    gallery, stages = service.gallery, service.recogniser.stages
    photo = gallery.photo(1)
    probe = stages.extract([templates.aligned(photo, stages)])
    random = np.random.default_rng(0)
    for index in range(CROWD - len(gallery.people())):
        vectors = {name: random.permutation(rows[0]) for name, rows in probe.items()}
        gallery.add(
            Person(f"crowd-{index}", f"crowd {index}"),
            [(photo, templates.stored_form(vectors, stages))],
        )
    matcher = templates.build_matcher(gallery, stages, lambda done, total: None)
    gallery.close()
    row(
        f"Matching a face, {CROWD:,} people",
        f"{timed(lambda: matcher.match(probe), 99) * 1e3:.1f} ms",
    )

    home.configure(camera("door", _passing(bench, 0)))
    started = time.perf_counter()
    daemon = home.start()
    ready = f"{time.perf_counter() - started:.1f} s, {megabytes(daemon, 'VmRSS'):.0f} MB"
    row(f"Start to ready, {CROWD:,} people", ready)
    newcomer = bench.indoors["s50"]
    home.control.enroll("newcomer", newcomer[0], force=True)
    enrolling, lags = home.spawn("enroll", "--force", "newcomer", *newcomer[1:]), []
    while enrolling.poll() is None:
        lags.append(home.control.status()["cameras"]["door"]["lag"])
        time.sleep(0.02)
    one = timed(lambda: home.control.enroll("another", bench.indoors["s49"][0], force=True))
    result = f"{one * 1000:.0f} ms; frames lag at most {max(lags) * 1000:.0f} ms meanwhile"
    row(f"Enrolling one more photo, {CROWD:,} people", result)
    for name, arguments in {
        "people": [],
        "export": [home.folder / "export"],
        "forget": ["newcomer", "--yes"],
    }.items():
        seconds = timed(lambda: home.run(name, *arguments))  # noqa: B023
        row(f"`recognd {name}`, {CROWD:,} people", f"{seconds:.2f} s")
    stop(daemon)
