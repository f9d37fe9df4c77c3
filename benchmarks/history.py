"""The history, returning strangers, and the gallery's slow jobs.

python -m benchmarks.history kills [--kills 200]
python -m benchmarks.history million
python -m benchmarks.history visitors DATA MODELS [--tuning]
python -m benchmarks.history gallery DATA MODELS

DATA holds `lfw-dev` and `georgia-tech`, and MODELS holds YuNet and SFace.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.people import new_stages, photos_of
from recognd.capture.folders import people_in
from recognd.client import RecogndError
from recognd.demo.clip import Appearance
from recognd.gallery.store import Gallery, Photo, Template
from recognd.history.store import HistoryFile
from recognd.protocol.events import Verdict
from recognd.protocol.history import History, PastVisit
from recognd.protocol.person import Person
from recognd.recognition.evidence import Sample, joined
from recognd.recognition.matcher import Matcher
from recognd.recognition.strangers import Strangers
from recognd.recognition.visit import Visit
from recognd.system.clock import DAY, system_clock
from recognd.vision.quality import assess_still
from tests.gallery.helpers import enroll, scene
from tests.support import ANN, Home, wait_for

MILLION = 1_000_000
ENTRIES = 1_000_000
CROWD, PHOTOS_EACH = 10_000, 3
RESIDENTS = 5


@contextmanager
def new_home(toml=""):
    with tempfile.TemporaryDirectory() as folder, Home(Path(folder)) as home:
        home.report = lambda process: None
        home.configure(toml)
        yield home


def timed(job, *arguments):
    started = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - started


def stop(daemon):
    daemon.terminate()
    daemon.wait()


def kills(options):
    """Visits end several times a second. Each kill comes at random, or within a write."""
    dice, still, tally = random.Random(0), scene((ANN, 320, 1.5)), Counter()
    due, published = set(), set()
    with new_home('[cameras.door]\nsource = "push"\n[history]\npictures = true') as home:
        journal, listener = home.state_dir / "history.db-journal", home.listen("departure/")

        def ring():
            with suppress(RecogndError):
                while True:
                    home.control.submit("door", still)
                    time.sleep(0.2)

        for number in range(options.kills):
            daemon = home.start()
            (bell := threading.Thread(target=ring)).start()
            time.sleep(dice.uniform(1.2, 1.8))
            deadline = time.monotonic() + 1
            while number % 2 and not journal.exists() and time.monotonic() < deadline:
                time.sleep(0.0005)
            daemon.kill()
            killed = time.time()
            daemon.wait()
            bell.join()
            tally["kills within a transaction"] += journal.exists()
            with suppress(AssertionError):
                listener.until("nothing", seconds=0.05)
            published |= {event["visit"] for event in listener.seen}
            due |= {event["visit"] for event in listener.seen if event["time"] < killed - 1}
            listener.seen.clear()
        found = Counter(row["visit"] for row in home.json("history"))
    lost, twice = due - found.keys(), sum(times > 1 for times in found.values())
    print(f"{options.kills} kills: {dict(tally)}; {len(due)} departures over a second old")
    print(
        f"lost {len(lost)}; stored twice {twice}; younger ones lost {len(published - set(found))}"
    )
    sys.exit(1 if lost or twice or not due else 0)


def fill_history(path, people):
    """Thirty days of visits at four cameras, written as if each on its day."""
    dice, now = random.Random(0), system_clock()
    reading = [now._replace(wall=now.wall - 29.9 * DAY)]
    with closing(HistoryFile(path, lambda: reading[0])) as file:
        for _ in range(100):
            wall, steady = reading[0]
            step = 29.9 * DAY / 100
            reading[0] = now._replace(wall=wall + step, steady=steady + step)
            visits = []
            for start in np.linspace(wall, wall + step, MILLION // 100, endpoint=False).tolist():
                person = dice.choice(people)
                verdict = Verdict.KNOWN if person else Verdict.STRANGER
                visit, camera = dice.randbytes(6).hex(), f"camera{dice.randrange(4)}"
                visitor = None if person else f"{dice.randrange(5000):012x}"
                visits.append(PastVisit(visit, camera, verdict, None, person, start, 5, visitor))
            file.append(visits)


def peak_megabytes(home, *arguments):
    command = subprocess.Popen([*home.command, *arguments], stdout=subprocess.DEVNULL)
    status, peak = Path(f"/proc/{command.pid}/status"), 0
    while command.poll() is None:
        with suppress(IndexError, OSError):
            peak = int(status.read_text().split("VmHWM:")[1].split()[0])
        time.sleep(0.05)
    return peak / 1000


def million(_):
    with new_home() as home:
        camera = home.film([Appearance(ANN, 1, 0, 2, 320, 320)], 2)
        home.configure(camera)
        daemon, control = home.start(), home.control
        ann = enroll(control, "Ann", ANN)["person"]
        stop(daemon)
        (path := home.state_dir / "history.db").unlink(missing_ok=True)
        fill_history(path, [ann, None, None, *(f"person{n}" for n in range(97))])
        print(f"A million visits: {path.stat().st_size / 1e6:.0f} MB")
        home.start()
        day = time.time() - 15 * DAY
        for label, query in {
            "a day's page": History(day, day + DAY),
            "a person's page": History(person=ann, newest_first=True),
            "a day's page at one camera": History(day, day + DAY, camera="camera1"),
            "a person's page at a camera that never saw them": History(person=ann, camera="x"),
            "a page of 1,000, half way through": History(after=f"{day}_0", limit=1000),
        }.items():
            times = [timed(control.ask, query) * 1000 for _ in range(11)]
            print(f"{label}: {median(times):.1f} ms, at worst {max(times):.1f}")
        for label, since in (("a day", "1d"), ("all", "31d")):
            started = time.monotonic()
            peak = peak_megabytes(home, "history", "--csv", "--since", since)
            print(f"CSV of {label}: {time.monotonic() - started:.1f} s, {peak:.0f} MB")

        def delays(until):
            """Of frames, and of the main loop's answers, in milliseconds."""
            samples = []
            while not until(len(samples)):
                started = time.perf_counter()
                lag = control.status()["cameras"]["door"]["lag"]
                samples.append(1000 * np.array([lag, time.perf_counter() - started]))
                time.sleep(0.03)
            frames, answers = np.percentile(samples, [99, 100], axis=0).T.round()
            return f"frames' delay (99th percentile, worst) {frames}; answers' {answers} ms"

        def has_expired(samples):
            return samples % 50 == 49 and not control.ask(History(until=day - DAY, limit=1)).visits

        print("at rest:", delays(lambda samples: samples >= 300))
        home.configure(camera + "[history]\ndays = 15")
        control.reload()
        started = time.monotonic()
        print("while half expire:", delays(has_expired), f"({time.monotonic() - started:.0f} s)")
        rows = sum(1 for _ in control.history(person=ann))
        print(f"forget, with {rows} visits: {timed(control.forget, 'Ann'):.2f} s")


def faces_in(tree, stages, aside):
    """Each usable photo's person, merit and vectors. They are cached, since SFace is slow."""
    [(name, member)] = stages.members.items()
    cache = Path(tempfile.gettempdir(), f"recognd-{tree.name}-{aside}-{member.fingerprint}.npz")
    if not cache.exists():
        rows = []
        for person, photo in photos_of(tree, aside=aside):
            centre, faces = np.array(photo.shape[1::-1]) / 2, stages.finder.in_photo(photo)
            face = min(faces, key=lambda f: np.hypot(*f.detection.landmarks[2] - centre), default=0)
            if face and assess_still(face).merit:
                rows.append((person, assess_still(face).merit, stages.extract([face.pixels])[name]))
        np.savez(cache, *map(np.array, zip(*rows, strict=True)))
    return [
        (who, worth, {name: vector})
        for who, worth, vector in zip(*np.load(cache).values(), strict=True)
    ]


def visitor_ids(faces, stages, dice):
    """A few people are enrolled. Each photo of the others is one visit, in a random order."""
    by_person = defaultdict(list)
    for person, _, vectors in faces:
        by_person[person].append(vectors)
    residents = dice.sample(sorted(by_person), RESIDENTS)
    gallery = Matcher(stages.members, stages.settings.recognition.false_accept_rate)
    for person in residents:
        gallery.put(Person(person, person), joined(by_person[person][:5]))
    strangers, tally = Strangers(), Counter()
    strangers.adopt(stages.members, DAY)
    people_by_id, first_id, ids_by_person = defaultdict(set), {}, defaultdict(set)
    for person, worth, vectors in dice.sample(faces, len(faces)):
        if person in residents:
            continue
        visit = Visit("door", 0, None)
        visit.add(Sample(0, worth, vectors), gallery)
        visit.judge(gallery.threshold, is_over=True)
        strangers.admit(visit, gallery)
        if person in ids_by_person:
            tally["returns"] += 1
            tally["earlier"] += visit.visitor in ids_by_person[person]
            tally["first"] += visit.visitor == first_id.get(person, "none")
        ids_by_person[person] |= {visit.visitor} - {None}
        if visit.visitor:
            first_id.setdefault(person, visit.visitor)
            people_by_id[visit.visitor].add(person)
    mixed = sum(len(people) > 1 for people in people_by_id.values())
    return tally + Counter(ids=len(people_by_id), mixed=mixed)


def visitors(options):
    stages = new_stages(options.models, "yunet", ["onnx"])
    for name in ("lfw-dev", "georgia-tech"):
        faces = faces_in(options.data / name, stages, aside=not options.tuning)
        runs = (visitor_ids(faces, stages, random.Random(seed)) for seed in range(options.orders))
        total = sum(runs, Counter())
        ids, returns = total["ids"], total["returns"]
        print(f"{name}: {len({face[0] for face in faces})} people, {len(faces)} photos")
        print(f"  {total['mixed']} of {ids} ids mix people: {total['mixed'] / ids:.2%}")
        print(f"  of {returns} returns, {total['earlier'] / returns:.1%} get an earlier id of")
        print(f"  that person's, and {total['first'] / returns:.1%} their very first")


def grow(path):
    """Copy the photos until there is a crowd, each with a name and an ending of their own."""
    dice, gallery = random.Random(0), Gallery(path)
    gallery._database.execute("PRAGMA synchronous = OFF")
    ids = [row[0] for person in gallery.everyone() for row in gallery.photos(person)]
    real = [(gallery.photo(photo), gallery.templates(photo)) for photo in ids]

    def varied(photo, templates):
        own = Photo(dice.randbytes(16).hex(), photo.jpeg + dice.randbytes(16), photo.geometry)
        scale = np.float32(dice.uniform(0.99, 1.01))
        return own, {
            name: Template(fingerprint, (np.frombuffer(vector, "<f4") * scale).tobytes())
            for name, (fingerprint, vector) in templates.items()
        }

    for number in range(CROWD - len(gallery.everyone())):
        person = Person(dice.randbytes(16).hex(), f"Copy {number:05}.")
        gallery.add(person, [varied(*each) for each in dice.sample(real, PHOTOS_EACH)])
    gallery.close()


def age(path):
    """Fill the journal with a year's edits, spread over everyone."""
    with closing(Gallery(path)) as gallery, gallery.change() as database:
        people = gallery.everyone()
        for number in range(ENTRIES - len(people)):
            with gallery.entry() as draft:
                draft.entry.time += (number / ENTRIES - 1) * 365 * 86400
                draft.set(people[number % len(people)].id, "consent", f"form {number}")
        return database.execute("SELECT count(*) FROM journal").fetchone()[0]


def time_changes(control, names):
    times = [timed(partial(control.edit, name, groups=["staff"])) for name in names]
    print(f"Control.edit: {median(times):.4f} s, at worst {max(times):.4f}")
    times = [timed(control.forget, name) for name in names]
    print(f"Control.forget: {median(times):.4f} s, at worst {max(times):.4f}")


def time_audit(control):
    person, month_ago = control.call("describe", name="Copy 00002.")["person"], time.time() - 3e6
    for label, query in {
        "the first": {},
        "the latest": {"newest_first": True},
        "one in the middle": {"after": str(ENTRIES // 2)},
        "since a month ago": {"since": month_ago},
        "one person's": {"person": person},
    }.items():
        times = [timed(partial(control.call, "audit", **query)) for _ in range(9)]
        print(f"a page of 100 changes, {label}: {1000 * median(times):.1f} ms")


def gallery(options):
    models = f'models_dir = "{options.models.absolute()}"\n'
    with new_home(models) as home:
        tree, control = home.folder / "tree", home.control
        for name, files in islice(people_in(options.data / "lfw-dev").items(), 1000):
            (tree / name).mkdir(parents=True)
            (tree / name / files[0].name).symlink_to(files[0].absolute())

        def cost(label, *arguments):
            before = sum(os.times()[2:4])
            seconds = timed(lambda: home.run(*arguments, status=None))
            print(f"{label}: {seconds:.2f} s, {sum(os.times()[2:4]) - before:.2f} s of CPU")

        cost("enroll --tree, 1,000 people with a photo each", "enroll", "--tree", tree)
        path, enrolled = home.state_dir / "gallery.db", len(home.json("people"))
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE templates SET fingerprint = '' WHERE extractor = 'onnx'")
        cost(f"rebuilding SFace's templates of {enrolled} photos", "identify", files[0])
        cost("the same command with nothing to rebuild", "identify", files[0])

        grow(path)
        print(f"{age(path):,} entries in the journal")
        print(f"{CROWD:,} people: {path.stat().st_size / 1e6:.0f} MB")
        cost("forget, daemon stopped", "forget", "--yes", "Copy 00000.")
        home.start()
        wait_for(lambda: control.call("reload"), 600)  # which waits for the templates
        cost("forget, daemon running", "forget", "--yes", "Copy 00001.")
        names, traces = [f"Copy {number:05}." for number in range(100, 9000, 800)], []
        with closing(Gallery(path, writable=False)) as reader:
            for person in map(reader.require, names):
                traces += [person.id.encode(), person.name.encode(), person.name.lower().encode()]
                for photo, _, _ in reader.photos(person):
                    stored = reader.photo(photo)[1]
                    traces += [stored.digest.encode(), stored.jpeg[-12:]]
                    traces += [each.vector[:32] for each in reader.templates(photo).values()]

        def left():
            content = b"".join(file.read_bytes() for file in home.state_dir.glob("*.db*"))
            return sum(trace in content for trace in traces)

        before = left()
        time_audit(control)
        time_changes(control, names)
        print(f"pieces of those people in the files: {before} before, {left()} after")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(required=True)
    parsers = {job: jobs.add_parser(job.__name__) for job in (kills, million, visitors, gallery)}
    parsers[kills].add_argument("--kills", type=int, default=200)
    parsers[visitors].add_argument("--tuning", action="store_true", help="the other people")
    parsers[visitors].add_argument("--orders", type=int, default=10)
    for job, each in parsers.items():
        each.set_defaults(job=job)
        if job in (visitors, gallery):
            each.add_argument("data", type=Path)
            each.add_argument("models", type=Path)
    options = parser.parse_args()
    options.job(options)


if __name__ == "__main__":
    main()
