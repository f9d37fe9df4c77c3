"""Everything else that users call, on usual inputs and on large ones."""

from functools import partial

import cv2
import numpy as np

from benchmarks.speed import cpu
from benchmarks.speed.bench import heading, row, timed
from benchmarks.speed.clips import Walk, film
from benchmarks.speed.live import camera, stop
from recognd.capture.folders import people_in

PHONE_PHOTOS = 1000


def run(bench):
    _large_sources(bench)
    heading("Commands (YuNet and SFace)", "Job", "Time")
    with bench.home("network") as home:
        _gallery_jobs(bench, home)
        _requests(bench, home)
    with bench.home("network") as home:
        _fitting(bench, home)


def _large_sources(bench):
    residents = bench.indoor_residents(10)
    name, files = next(iter(bench.indoors.items()))
    for label, size in {"1080p": (1920, 1080), "4K": (3840, 2160)}.items():
        clip = film(bench.clips / f"{label}.mp4", [Walk(files[8], 0.55, 3.55)], 4.5, size)
        cpu.compare(bench, label, residents, [cpu.Clip(clip, name, 0.55)], with_peers=False)
    crowd = [
        Walk(files[8], 0.55, 5, (n % 7 + 0.5) / 7, (n // 7 + 0.5) / 3, 0.28, 0.02)
        for n, files in enumerate(list(bench.indoors.values())[:20])
    ]
    clip = cpu.Clip(film(bench.clips / "crowd.mp4", crowd, 5, (1920, 1080)), None)
    cpu.compare(bench, "Twenty faces at 1080p", residents, [clip], with_peers=False)


def _time(home, label, *arguments):
    row(label, f"{timed(partial(home.run, *arguments)):.2f} s")


def _phone_photos(bench):
    """Twelve-megapixel JPEGs, no two alike, with grain to give them a real photo's size."""
    folder = bench.clips / "phone"
    grain = np.random.default_rng(0).integers(0, 10, (3000, 4000, 3), np.uint8)
    for name, files in bench.indoors.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for index in range(PHONE_PHOTOS // len(bench.indoors)):
            if not (path := folder / name / f"{index}.jpg").exists():
                photo = cv2.imread(str(files[index % len(files)]))
                photo = photo[:, ::-1] if index >= len(files) else photo
                cv2.imwrite(str(path), cv2.resize(photo, (4000, 3000)) + grain // 2)
    return people_in(folder)


def _gallery_jobs(bench, home):
    photos = _phone_photos(bench)
    first = next(iter(photos.values()))
    _time(home, "`enroll`, one 12 MP photo", "enroll", "one", first[0])
    _time(home, "`identify`, one 12 MP photo", "identify", first[1])
    home.run("forget", "one", "--yes")
    tree = bench.tree("phone", photos)
    _time(home, f"`enroll --tree`, {PHONE_PHOTOS:,} such photos", "enroll", "--tree", tree)
    stored = sum(person["photos"] for person in home.json("people"))
    _time(home, f"`export`, {stored} photos", "export", home.folder / "export")
    with bench.home("network") as other:
        _time(other, f"`import`, {stored} photos", "import", home.folder / "export")
    daemon = home.start()
    home.configure('[recognition]\ndetector = "haar"\n')
    _time(home, f"`reload` that rebuilds the templates of {stored} photos", "reload")
    stop(daemon)


def _requests(bench, home):
    files = bench.indoors["s01"]
    clip = film(bench.clips / "standing.mp4", [Walk(files[8], 0, 4, stride=0)], 4)
    home.configure(camera("door", clip))
    daemon, control = home.start(), home.control
    home.listen().until("heartbeat", cameras={"door": "online"})
    for label, request in {
        "status()": control.status,
        "people()": control.people,
        "preview()": partial(control.preview, "door"),
        "identify(), 640x480": partial(control.identify, files[9]),
    }.items():
        row(f"`Control.{label}`", f"{timed(request, 21) * 1000:.1f} ms")
    _time(home, "`identify`, 640x480, daemon running", "identify", files[9])
    _time(home, "`people`, daemon running", "people")
    stop(daemon)
    _time(home, "`people`, daemon stopped", "people")


def _fitting(bench, home):
    indoors, web = bench.data / "georgia-tech", bench.data / "lfw-dev"
    _time(home, "`evaluate`, 750 photos", "evaluate", indoors)
    _time(home, "`evaluate`, 2,997 photos", "evaluate", web)
    _time(home, "`calibrate`, 750 photos", "calibrate", indoors)
    _time(home, "`train`, 750 photos", "train", indoors)
