"""Pictures to enrol, and a look inside the gallery file."""

import resource
import sqlite3
from contextlib import closing, contextmanager

import cv2

from recognd.demo.clip import Appearance, compose
from recognd.vision.samples import sample_photo


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


def sample(person, number):
    return png(sample_photo(person, number))


def scene(*cast):
    """A photo of people, each given as (person, x, scale)."""
    appearances = [Appearance(who, 1, 0, 1, x, x, scale=scale) for who, x, scale in cast]
    return png(next(compose(appearances, 1)))


def enroll(control, name, person, numbers=(1, 2, 3)):
    for number in numbers:
        reply = control.enroll(name, sample(person, number))
    return reply


def named(control, person, number=1):
    [face] = control.identify(sample(person, number))
    return face["name"]


def counts(control):
    return {person["name"]: person["photos"] for person in control.people()}


def present(home):
    return [visit["name"] for visit in home.control.status()["present"]]


def query(home, statement, *values):
    with closing(sqlite3.connect(home.state_dir / "gallery.db")) as database, database:
        return database.execute(statement, values).fetchall()


def one_line(result):
    """Return a command's complaint, which must be a single line."""
    [line] = result.stderr.splitlines()
    return line


@contextmanager
def no_room_for(process):
    """As on a full disk, the process can make and delete files but write no byte to them."""
    limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    yield
    if process.poll() is None:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
