"""The installation of someone who reads the manual and tries its examples."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2

from recognd.demo.clip import Appearance, write_clip
from recognd.vision.samples import sample_photo
from tests.support import ANN, BOB, STRANGER, wait_for

ANN_AT_THE_DOOR = [Appearance(ANN, 1, 0, 2, from_x=320, to_x=320)]
SECONDS_PER_SCRIPT = 240


def furnish(home):
    """Put the files that examples mention in a home's folder."""
    photos = {"ann.jpg": (ANN, 1), "bob.jpg": (BOB, 6), "visitor.jpg": (STRANGER, 1)}
    for number in range(1, 6):
        photos[f"ann/{number}.jpg"], photos[f"bob/{number}.jpg"] = (ANN, number), (BOB, number)
        for person in range(22, 34):
            photos[f"people/person-{person}/{number}.jpg"] = person, number
    for name, photo in photos.items():
        (home.folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(home.folder / name), sample_photo(*photo))
    write_clip(home.folder / "door.avi", ANN_AT_THE_DOOR, seconds=2, rate=15)


def start_with_ann_at_the_door(home):
    home.configure(home.film(ANN_AT_THE_DOOR, seconds=2))
    daemon = home.start()
    home.enroll("Ann", ANN)
    wait_for(lambda: any(visit["name"] == "Ann" for visit in home.control.status()["present"]))
    return daemon


@contextlib.contextmanager
def running(home, *command, env=None):
    """Run a program as the reader would, and end it and its children afterwards.

    What it prints goes to the files `process.output` and `process.errors`.
    """
    variables = {name: value for name, value in home.env.items() if not name.startswith("XDG_")}
    variables |= {
        "HOME": str(home.folder),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONUNBUFFERED": "1",
        "RECOGND_CONFIG": str(home.config),
    }
    output, errors = home.folder / ".output", home.folder / ".errors"
    with output.open("w") as stdout, errors.open("w") as stderr:
        process = subprocess.Popen(
            command,
            cwd=home.folder,
            env=variables | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    process.output, process.errors = output, errors
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(output.read_text(), errors.read_text())  # shown if the test fails


def has_printed(process, text="\n"):
    assert process.poll() is None, f"it has ended: {process.errors.read_text()}"
    return text in process.output.read_text()


def announce_until(home, condition, alias="Anne"):
    """Rename Ann and back, which sends `identity` events, until a late subscriber has had one."""

    def announce():
        if condition():
            return True
        for old, new in (("Ann", alias), (alias, "Ann")):
            home.control.rename(old, new)
            time.sleep(0.1)

    wait_for(announce)
