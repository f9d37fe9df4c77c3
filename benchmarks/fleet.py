"""A fleet on one machine, against a PostgreSQL of its own with default settings.

python -m benchmarks.fleet many
python -m benchmarks.fleet two DATA MODELS
python -m benchmarks.fleet first DATA MODELS

`many` simulates 50 devices: each has a real gallery, engine and bridge, but no models or camera.
`two` times a name between two real daemons, and `first` gives one its first sync. DATA holds
`lfw-train` and `georgia-tech`, and MODELS holds YuNet and SFace.
"""

import argparse
import os
import random
import re
import shutil
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from benchmarks.people import new_stages
from benchmarks.speed.bench import QuietHome, heading, row, timed
from benchmarks.speed.clips import Walk, film
from benchmarks.speed.live import camera, cpu_seconds, megabytes
from recognd.capture.folders import people_in
from recognd.demo.postgres import Cluster
from recognd.fleet.main import Bridge
from recognd.fleet.server import Server
from recognd.gallery.store import Photo
from recognd.protocol.fleet import FleetHistory
from recognd.protocol.people import Forget, Rename
from recognd.vision.portrait import Portrait
from tests.fleet.devices import Database, Device
from tests.support import wait_for

DEVICES = 50
LOGGING = "log_statement = all\nlog_parameter_max_length = 0\nlog_line_prefix = '%u '"
IDLE_SECONDS = 120


class Stopped(BaseException):
    pass


class Simulated(Device):
    """Its bridge runs as in `recognd fleet`, but on a thread."""

    def run(self):
        self.gallery._database.execute("PRAGMA synchronous = EXTRA")
        self.lock, self.news, self.is_stopped = threading.RLock(), threading.Event(), False
        exchange, self.control._exchange = self.control._exchange, lambda *call: locked(*call)

        def locked(*call):
            with self.lock:
                reply = exchange(*call)
                if self.awaited and not self.arrived and self.awaited(self.gallery):
                    self.arrived = time.monotonic()
                return reply

        def wait(seconds):
            if self.is_stopped:
                raise Stopped
            if heard := self.news.wait(seconds):
                self.news.clear()
            return heard

        def serve():
            with suppress(Stopped):
                Bridge(self.settings, self.control, wait).serve()

        self.awaited = self.arrived = None
        self.thread = threading.Thread(target=serve, daemon=True)
        self.thread.start()


def queries(cluster):
    """Count those in the server's log, by role."""
    log = (cluster.folder / "log").read_text()
    return Counter(re.findall(r"^(\w+) LOG:  (?:execute|statement)", log, re.MULTILINE))


def server_seconds(database):
    pids = database.query("SELECT pid FROM pg_stat_activity WHERE usename LIKE 'door%'")
    nanoseconds = (Path(f"/proc/{pid}/schedstat").read_text().split()[0] for (pid,) in pids)
    return sum(map(int, nanoseconds)) / 1e9


def many(folder, cluster, people):
    database = Database(cluster)
    heading(f"{DEVICES} simulated devices, {people:,} people", "Measure", "Result")
    source, model = (Device(folder / name, database.grant(name)) for name in ("source", "model"))
    crowd = [source.enroll(f"Person {number}") for number in range(people)]
    row("Joining with all of them", f"{timed(source.sync):.1f} s")
    row("A first sync, without making templates", f"{timed(model.sync):.1f} s")
    for changed in (1, 10, 100, 1000):
        for person in random.sample(crowd, changed):
            source.enroll(person.name)
        source.sync()
        before, seconds = queries(cluster)["model"], timed(model.sync)
        asked = queries(cluster)["model"] - before
        row(f"Catching up on {changed:,} new photos", f"{seconds * 1000:.0f} ms, {asked} queries")
    model.stop()

    doors = []
    for name in (f"door{number}" for number in range(DEVICES)):
        (folder / name).mkdir()
        shutil.copy(model.gallery.path, folder / name)
        doors.append(Simulated(folder / name, database.grant(name)))
    for door in doors:
        door.run()
    time.sleep(5)
    _changes(doors, crowd, database)
    _idle(doors, database)
    for door in doors:
        door.is_stopped = True
    for door in doors:
        door.thread.join()
    _history(source, crowd, database)


def _changes(doors, crowd, database, repeats=10):
    def enroll(door, person):
        door.enroll(f"New {person.name}")
        return lambda gallery: gallery.find(f"New {person.name}")

    def rename(door, person):
        door.control.ask(Rename(new=f"Dr {person.name}", person=person.id))
        return lambda gallery: gallery.find(f"Dr {person.name}")

    def forget(door, person):
        door.control.ask(Forget(person=person.id))
        return lambda gallery: not gallery.with_id(person.id)

    for label, change in {"An enrolment": enroll, "A rename": rename, "A forget": forget}.items():
        delays, asked, spent = [], queries(database.cluster).total(), server_seconds(database)
        for person in crowd[:repeats]:
            origin = random.choice(doors)
            with origin.lock:
                started, awaited = time.monotonic(), change(origin, person)
                for door in doors:
                    door.awaited, door.arrived = None, None
                    door.awaited = awaited
            origin.news.set()
            wait_for(lambda: all(door.arrived for door in doors))
            delays.append(max(door.arrived for door in doors) - started)
            time.sleep(1)
        asked = (queries(database.cluster).total() - asked) / repeats / len(doors)
        spent = (server_seconds(database) - spent) / repeats / len(doors)
        cost = f"{asked:.1f} queries and {spent * 1000:.1f} ms of the server's CPU a device"
        row(
            f"{label} reaches all",
            f"median {median(delays):.1f} s, most {max(delays):.1f} s; {cost}",
        )


def _idle(doors, database):
    time.sleep(5)
    before, spent = queries(database.cluster), server_seconds(database)
    time.sleep(IDLE_SECONDS)
    asked, spent = queries(database.cluster) - before, server_seconds(database) - spent
    most = max(asked[door.name] for door in doors)
    each = f"{spent / sum(asked[door.name] for door in doors) * 1000:.1f} ms of CPU each"
    row(f"An idle device, in {IDLE_SECONDS} s", f"at most {most} queries, of {each}")
    pids = database.query("SELECT pid FROM pg_stat_activity WHERE usename LIKE 'door%'")
    maps = (Path(f"/proc/{pid}/smaps_rollup").read_text() for (pid,) in pids)
    private = median(int(re.search(r"Private_Dirty: +(\d+)", text)[1]) for text in maps)
    row("The server's memory for a connection", f"{private * 1024 / 1e6:.1f} MB")


def _history(device, crowd, database, visits=100_000):
    device.sync()
    for number in range(visits):
        device.visit(crowd[-1 - number % 1000], start=1.8e9 + number)
        if number % 5000 == 0:
            device.engine.history.close()  # which writes them
    row(f"Uploading {visits:,} visits", f"{timed(device.sync):.1f} s")
    [(size,)] = database.query("SELECT pg_total_relation_size('recognd.visits')")
    row("A visit on the server", f"{size / visits:.0f} bytes")
    database.query("ANALYZE")
    pages = (FleetHistory(newest_first=True), FleetHistory(person=crowd[-1].id))
    with Server(database.admin) as server:
        slowest = max(timed(lambda page=page: server.history(page), 5) for page in pages)
    row("A page of the latest visits, or of one person's", f"{slowest * 1000:.0f} ms")


def two(folder, cluster, people, data, models):
    url, delays = Database(cluster).admin.url, {"named": [], "no longer named": []}
    with ExitStack() as stack:
        homes = [stack.enter_context(QuietHome(Path(tempfile.mkdtemp(dir=folder)))) for _ in "ab"]
        for home in homes:
            own = f'models_dir = "{models}"\ndevice = "{home.folder.name}"\n'
            home.configure(f'{own}[fleet]\nurl = "{url}"\n')
            home.start()
            home.spawn("fleet")
            wait_for(lambda home=home: not home.control.status()["fleet"]["problem"])
        front, back = (home.control for home in homes)

        def until(name, photo):
            return timed(lambda: wait_for(lambda: back.identify(photo)[0]["name"] == name))

        for name, photos in list(people_in(data / "georgia-tech").items())[:10]:
            front.enroll(name, photos[0])
            delays["named"].append(until(name, photos[0]))
            front.forget(name)
            delays["no longer named"].append(until(None, photos[0]))
    heading("Two real daemons", "Measure", "Result")
    for label, each in delays.items():
        row(f"Until {label} at the other", f"median {median(each):.1f} s, most {max(each):.1f} s")


def composites(data, models, people):
    """There are too few people in the sets, so each face has its halves from two of them."""
    finder = new_stages(models, "yunet", "auto").finder
    images = [cv2.imread(str(files[0])) for files in people_in(data / "lfw-train").values()]
    detection = finder.in_photo(images[0])[0].detection  # LFW's faces are all in one place
    for number in range(people):
        upper, lower = images[number % len(images)], random.choice(images)
        pixels = np.vstack([upper[:100], lower[100:]])
        yield Photo(os.urandom(16).hex(), *Portrait.cut(pixels, detection).encode())


def first(folder, cluster, people, data, models):
    database = Database(cluster)
    source = Device(folder / "source", database.admin)
    for number, photo in enumerate(composites(data, models, people)):
        source.enroll(f"Person {number}", photo)
    source.sync()
    [(size,)] = database.query("SELECT pg_total_relation_size('recognd.photos')")
    heading(f"A real daemon's first sync, {people:,} people", "Measure", "Result")
    row("A photo on the server", f"{size / people / 1000:.0f} kB")

    photos = next(iter(people_in(data / "georgia-tech").values()))
    clip = film(folder / "passing.mp4", [Walk(photos[8], 0, 4)], 4)
    with QuietHome(Path(tempfile.mkdtemp(dir=folder))) as home:
        fleet = f'[fleet]\nurl = "{database.admin.url}"\n'
        home.configure(f'models_dir = "{models}"\n{camera("door", clip)}{fleet}')
        daemon = home.start()
        print("With", ", ".join(home.control.status()["extractors"]))

        def watch(until, bridge=None):
            readings = []
            while not readings or not until(readings):
                status = home.control.status()
                memory = [megabytes(each, "VmRSS") for each in (daemon, bridge or daemon)]
                readings.append((status["people"], status["cameras"]["door"]["lag"], *memory))
                time.sleep(0.1)
            return np.array(readings)

        time.sleep(3)
        quiet = watch(lambda readings: len(readings) == 200)
        started, bridge = time.monotonic(), home.spawn("fleet")
        early = watch(lambda readings: readings[-1][0] >= people / 2, bridge)
        for process in (bridge, daemon):
            process.kill()
            process.wait()
        seconds, daemon = time.monotonic() - started, home.start()
        home.control.reload()  # which returns once the templates are loaded
        kept = len(home.control.people())
        started, bridge = time.monotonic(), home.spawn("fleet")
        late = watch(lambda readings: readings[-1][0] >= people, bridge)
        seconds += time.monotonic() - started
        row("From empty to everyone", f"{seconds:.0f} s")
        row(f"Both processes killed at {early[-1, 0]:,.0f} people", f"it went on from {kept:,}")
        busy = np.vstack([early, late])
        for label, column in (("bridge", 3), ("daemon", 2)):
            sizes = [busy[busy[:, 0] <= people * part, column].max() for part in (0.1, 0.5, 1)]
            result = ", ".join(f"{size:.0f}" for size in sizes)
            row(f"The {label}'s most memory by a tenth, a half and the end", f"{result} MB")
        after = watch(lambda readings: len(readings) == 200)
        for label, readings in (("before", quiet), ("during", busy), ("after", after)):
            middle, high = np.percentile(readings[:, 1], [50, 95]) * 1000
            result = f"median {middle:.0f} ms, 95th percentile {high:.0f} ms"
            row(f"The camera's lag {label} it", result)
        before = cpu_seconds(bridge)
        time.sleep(20)
        row("The bridge afterwards", f"{(cpu_seconds(bridge) - before) / 20:.1%} of a core")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--people", type=int, default=10_000)
    jobs = parser.add_subparsers(required=True)
    jobs.add_parser("many").set_defaults(job=many)
    for job in (two, first):
        with_faces = jobs.add_parser(job.__name__)
        with_faces.set_defaults(job=job)
        for name in ("data", "models"):
            with_faces.add_argument(name, type=lambda text: Path(text).absolute())
    arguments = vars(parser.parse_args())
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder, Cluster(LOGGING) as cluster:
        arguments.pop("job")(Path(folder), cluster, **arguments)


if __name__ == "__main__":
    main()
