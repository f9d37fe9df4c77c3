"""What is measured."""

import itertools
import os
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.api.servers import RESIDENTS, deepface, start_recognd
from benchmarks.speed.bench import QuietHome, heading, row
from benchmarks.speed.clips import RATE, Walk, film
from recognd.capture.folders import people_in
from recognd.capture.photos import PHOTO
from recognd.capture.pictures import photo_picture
from recognd.cli.offline import OfflineControl
from recognd.daemon.routing import route_of
from recognd.protocol.faces import Identify
from recognd.protocol.requests import Picture
from recognd.settings.file import load_settings
from tests.support import wait_for

PHOTOS, CROWD = 100, 50


def overhead(home, server, sets):
    """The engine's own time is its handler's, on pixels that are already decoded."""
    columns = "Engine", "Decoding", "Over HTTP", "Added", "Added CPU (mean)"
    heading("Milliseconds a photo, medians", "Photos", *columns)
    with closing(OfflineControl(load_settings(home.config))) as local, server.connect() as http:
        for label, photos in sets.items():
            for photo in photos[:3]:  # the first calls load what they need
                local.identify(photo)
                server.ask(http, photo)
            moments, cpu = [], -server.cpu_seconds()
            for photo in photos:
                start = time.perf_counter()
                request = Identify(Picture(**photo_picture(photo, PHOTO)[0]))
                decoded, before = time.perf_counter(), time.process_time()
                route_of(request).answer(local.engine, request)
                answered, cpu = time.perf_counter(), cpu - (time.process_time() - before)
                assert server.ask(http, photo) == 200
                moments.append((start, decoded, answered, time.perf_counter()))
            decoding, engine, whole = np.diff(moments).T * 1000
            columns = engine, decoding, whole, whole - engine
            cpu = (cpu + server.cpu_seconds()) / len(photos) * 1000
            row(label, *(f"{np.median(column):.1f}" for column in (*columns, cpu)))


def throughput(label, server, photos):
    server.ask_all(photos[:5], 1)
    cells, cpu = [], server.cpu_seconds()
    for callers in (1, 4):
        started = time.perf_counter()
        statuses = server.ask_all(photos, callers)
        cells.append(f"{len(photos) / (time.perf_counter() - started):.1f}")
        assert statuses[200] > 0.9 * len(photos), statuses
    cpu = (server.cpu_seconds() - cpu) / len(photos) / 2 * 1000
    row(label, *cells, f"{cpu:.0f} ms", f"{server.megabytes():.0f} MB")


def delay(home, server, indoors, photos, callers, visits):
    """Residents appear from nowhere, in turn, while callers post photos without a pause."""
    arrivals = [(30 + visit * 49) / RATE for visit in range(visits)]
    walks = [
        Walk(indoors[n % RESIDENTS][1][5 + n // RESIDENTS], at - 1e-6, at + 1, 0.2 + n % 2 * 0.6)
        for n, at in enumerate(arrivals)
    ]
    walks = [walk._replace(stride=0.05) for walk in walks]
    clip = film(home.folder / "arrivals.mp4", walks, arrivals[-1] + 2)
    listener, over, delays = home.listen(), threading.Event(), {}
    listener.until("heartbeat")
    home.configure(f'[cameras.door]\nsource = "{clip}"\n')
    home.control.reload()
    opened = listener.until("camera", state="online")["time"]
    with ThreadPoolExecutor(1) as pool:
        supply = itertools.takewhile(lambda _: not over.is_set(), itertools.cycle(photos))
        crowd = pool.submit(server.ask_all, supply, callers) if callers else None
        try:
            while (event := listener.until(None))["type"] != "camera":
                visit = int(np.searchsorted(arrivals, event["time"] - opened + 0.01)) - 1
                if event["type"] == "identity" and event["name"] == indoors[visit % RESIDENTS][0]:
                    delays.setdefault(visit, time.time() - opened - arrivals[visit])
        finally:
            over.set()
    statuses = crowd.result() if crowd else Counter()
    median, high = np.percentile(list(delays.values()), [50, 95]) * 1000
    answered = f"{statuses.pop(200, 0) / (time.time() - opened):.1f}"
    named = f"{len(delays)} of {visits}"
    row(callers, f"{median:.0f} ms", f"{high:.0f} ms", named, answered, statuses.total())
    home.configure()
    home.control.reload()


def run(arguments, environment):
    parts, models = arguments.only or ("overhead", "peers", "crowd"), arguments.models.absolute()
    indoors = list(people_in(arguments.data / "georgia-tech").items())
    web = list(people_in(arguments.data / "lfw-dev").values())
    photos = [file.read_bytes() for _, files in indoors for file in files[9:11]][:PHOTOS]
    small = [files[0].read_bytes() for files in web[:PHOTOS]]
    with tempfile.TemporaryDirectory(prefix="recognd-") as folder, QuietHome(Path(folder)) as home:
        home.base = f'models_dir = "{models}"\n'
        home.configure()
        server = start_recognd(home, indoors)
        wait_for(lambda: home.control.status()["people"] == RESIDENTS)
        print(f"load average {os.getloadavg()[0]:.1f}")
        if "peers" in parts:  # first, while this process shares no model's library with the daemon
            columns = "Photos a second, 1 caller", "4 callers", "CPU a photo", "Memory"
            heading("Servers, on 640x480 photos", "Server", *columns)
            throughput("recognd", server, photos)
            for backend in ("tensorflow", "onnx") if arguments.deepface else ():
                with deepface(
                    arguments.deepface, environment, models, home.folder, backend
                ) as peer:
                    throughput(f"DeepFace, {backend}", peer, photos)
        if "overhead" in parts:
            overhead(home, server, {"192x192": small, "640x480": photos})
        if "crowd" in parts:
            columns = "Median", "95th percentile", "Named", "Photos a second", "Refused"
            heading("From a face appearing to its name at a subscriber", "Callers", *columns)
            for callers in (0, CROWD):
                delay(home, server, indoors, photos, callers, arguments.visits)
