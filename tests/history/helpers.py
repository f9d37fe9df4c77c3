"""Visits on demand, through a push camera."""

from tests.gallery.helpers import scene

DOORS = '[cameras.door]\nsource = "push"\n[cameras.gate]\nsource = "push"\n'


def come(home, person, camera="door", x=320):
    """Have someone come and go, and return their visit."""
    [visit] = home.control.submit(camera, scene((person, x, 1.5)))
    home.control.submit(camera, scene())
    return visit


def who_came(home):
    return [visit["name"] for visit in home.control.history()]


def holds(home, piece):
    return any(piece in path.read_bytes() for path in home.state_dir.rglob("*") if path.is_file())
