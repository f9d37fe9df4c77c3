"""Time the web console with a large gallery and a live camera. It needs Chromium.

python -m benchmarks.console [--people 1000]
"""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
from playwright.sync_api import sync_playwright

from recognd.capture.pictures import as_picture
from recognd.demo.clip import Appearance
from recognd.plugin import Image
from recognd.vision.samples import PEOPLE, sample_photo
from tests.bridges.web.console import Console, Reply, launch_chromium
from tests.support import ANN, Home

PHOTOS_EACH = 3
REPEATS = 20


def variant(number: int, photo: int) -> Image:
    """Return a sample photo that differs from every other by a pixel."""
    picture = sample_photo(PEOPLE[number % len(PEOPLE)], photo)
    picture[0, 0] = (number % 256, number // 256, 0)
    return picture


def report(label: str, step: Callable[[], object]) -> None:
    milliseconds = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        step()
        milliseconds.append((time.perf_counter() - started) * 1000)
    median, worst = statistics.median(milliseconds), max(milliseconds)
    print(f"{label:32} median {median:6.1f} ms, worst {worst:6.1f} ms")


def time_requests(console: Console) -> None:
    def ask(method: str, route: str, body: bytes | None = None, **query: object) -> Reply:
        reply = console.send(method, f"/v1/{route}", body, **query)
        assert reply.status == 200, reply
        return reply

    def upload() -> None:
        number = next(uploaded)
        photo = cv2.imencode(".png", variant(number, PHOTOS_EACH + 1))[1].tobytes()
        guests.append(ask("POST", "people", photo, name=f"Guest {number}", force="true").json)

    uploaded, guests = itertools.count(), []
    console.sign_in()
    report("overview", partial(ask, "GET", "overview"))
    report("preview", partial(ask, "GET", "cameras/door/preview", width=640))
    report("people", partial(ask, "GET", "people", limit=1000))
    first = ask("GET", "person", name="Person 0").json["person"]
    report("portrait", partial(ask, "GET", f"people/{first}/portrait"))
    report("enroll", upload)
    report("forget", lambda: ask("DELETE", f"people/{guests.pop()['person']}"))


def time_people_page(console: Console) -> None:
    def open_people() -> None:
        page.evaluate("location.hash = '#visitors'")
        page.evaluate("location.hash = '#people'")
        page.wait_for_function("() => document.querySelectorAll('.person canvas').length >= 12")

    def search() -> None:
        page.get_by_role("searchbox").fill(name := f"Person {next(numbers)}")
        page.wait_for_function(
            "name => document.querySelector('.person bdi').textContent === name", arg=name
        )

    numbers = itertools.count(1)
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.goto(console.link)
        page.get_by_role("heading", name="Live").wait_for()
        report("People page with 12 portraits", open_people)
        report("search", search)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1000)
    people = parser.parse_args().people
    with tempfile.TemporaryDirectory() as folder, Home(Path(folder)) as home:
        home.start()
        for number, photo in itertools.product(range(people), range(1, PHOTOS_EACH + 1)):
            picture = as_picture(variant(number, photo))
            home.control.enroll_pictures(f"Person {number}", [picture], force=True)
        home.configure(home.film([Appearance(ANN, 1, 0, 4)], 4))
        home.control.reload()
        home.listen().until("identity")
        console = Console(home)
        print(f"{people} people, {PHOTOS_EACH} photos each; load average {os.getloadavg()[0]:.1f}")
        time_requests(console)
        time_people_page(console)


if __name__ == "__main__":
    main()
