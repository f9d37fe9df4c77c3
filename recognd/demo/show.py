"""Enrols sample people, starts the daemon on a clip, and lets `recognd watch` tell the story."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import cv2
import numpy as np

from recognd.client import CameraChange, Control, Identity, Subscriber
from recognd.demo.clip import Appearance, write_clip
from recognd.demo.picture import annotated, write_sheet
from recognd.plugin import Image
from recognd.protocol.cameras import Preview
from recognd.protocol.errors import RecogndError
from recognd.vision.samples import CREDIT, sample_photo

RESIDENTS = {2: "Resident A", 6: "Resident B", 13: "Resident C"}
ENROLLED_PHOTOS = range(1, 6)
CAST = [
    Appearance(2, 7, 1.0, 3.0, 200, 320),
    Appearance(21, 3, 5.5, 7.5, 420, 300),
    Appearance(6, 8, 10.0, 12.2, 120, 200),
    Appearance(30, 2, 10.0, 12.2, 520, 440),
    Appearance(13, 9, 14.7, 16.7, 260, 380),
]
SECONDS = 19.0
TIME_LIMIT = 45.0
SETTINGS = """
state_dir = "state"
runtime_dir = "run"
device = "demo"

[cameras.door]
source = "door.avi"
liveness = "off"  # these visitors are photos
"""


def run_demo(picture: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="recognd-") as name:
        folder = Path(name)
        (folder / "recognd.toml").write_text(SETTINGS)
        command = [sys.executable, "-m", "recognd", "--config", str(folder / "recognd.toml")]
        click.echo(f"{CREDIT}\n\nEnrolling {len(RESIDENTS)} residents from five photos each")
        _write_photos(folder / "people")
        enrolment = [*command, "enroll", "--tree", str(folder / "people")]
        if subprocess.run(enrolment, stdout=subprocess.DEVNULL, check=False).returncode:
            raise RecogndError("the sample people could not be enrolled")
        click.echo("Composing a clip from other photos of them, and of two strangers")
        write_clip(folder / "door.avi", CAST, SECONDS)
        click.echo("Starting `recognd run`, and `recognd watch` to print its events\n")
        with (
            process([*command, "watch"], folder / "watch.log"),
            process([*command, "run"], folder / "run.log"),
        ):
            frames = list(_verdict_frames(folder / "run"))
        if not frames:
            raise RecogndError(f"the daemon saw nobody: {(folder / 'run.log').read_text()}")
    write_sheet(picture, frames)
    click.echo(f"\nWhat the daemon saw: {picture.absolute()}")


def _write_photos(tree: Path) -> None:
    for person, name in RESIDENTS.items():
        (tree / name).mkdir(parents=True)
        for photo in ENROLLED_PHOTOS:
            cv2.imwrite(str(tree / name / f"{photo}.png"), sample_photo(person, photo))


@contextmanager
def process(command: list[str], log: Path) -> Iterator[None]:
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as running:
        try:
            yield
        finally:
            running.terminate()


def _verdict_frames(runtime_dir: Path) -> Iterator[Image]:
    """Yield the daemon's own preview whenever everyone in view has a verdict, until the end."""
    deadline, control = time.monotonic() + TIME_LIMIT, Control(runtime_dir)
    with Subscriber(runtime_dir, types=[Identity, CameraChange]) as subscriber:
        while event := subscriber.receive(max(deadline - time.monotonic(), 0)):
            if isinstance(event, CameraChange) and event.state == "offline":
                return
            if isinstance(event, Identity):
                preview = control.ask(Preview("door"))
                faces = preview.faces
                frame = cv2.imdecode(np.frombuffer(preview.jpeg, np.uint8), cv2.IMREAD_COLOR)
                if frame is not None and faces and all(f.verdict != "unsure" for f in faces):
                    yield annotated(frame, faces)
