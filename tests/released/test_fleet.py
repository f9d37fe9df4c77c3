"""A fleet that 0.2.0 ran is upgraded a device at a time, and loses nothing."""

import json
import subprocess
import sys

import pytest

from recognd.protocol.fleet import FleetHistory
from tests.fleet.conftest import cluster, database, new_device, shared_database  # noqa: F401
from tests.fleet.devices import settle

PRELUDE = """
import dataclasses, json, pathlib, sys
from recognd.settings import Fleet
from tests.bridges.fleet.devices import Device, new_photo, settle
_, folder, url, *names = sys.argv
front, back = (Device(pathlib.Path(folder, name), Fleet(url=url)) for name in names)
"""
STORY = """
ann, annie, bob, bobby, cat, dan = map(front.enroll, "Ann Annie Bob Bobby Cat Dan".split())
front.enroll("Ann", new_photo(), new_photo(impostor=True))
front.control.edit("Ann", external_id="007", groups=["staff"])
settle(front, back)
front.visit(annie), front.visit(bobby), front.visit(cat)
front.merge(annie, front.gallery.with_id(ann.id))
front.control.forget("Cat")
settle(front, back)

back.control.rename("Ann", "Anne")
back.gallery.remove_photos([back.gallery.photos(ann)[0][0]])
back.merge(bobby, bob)
back.control.forget("Dan")
back.visit(back.enroll("Eve"))
front.control.edit("Ann", valid_until="2099-01-01")
front.sync()
print(json.dumps([back.control.people(), cat.id]))
back.stop()
"""


@pytest.mark.parametrize("release", ["0d5d077"], indirect=True)
def test_what_was_synced_and_what_was_still_unsent(release, database, new_device, tmp_path):  # noqa: F811
    def run_released(script):
        command = [sys.executable, "-c", PRELUDE + script, tmp_path, database.admin.url]
        env = {"PYTHONPATH": f"{release}:{release}/plugins"}
        return subprocess.run(
            [*command, *names], cwd=release, env=env, capture_output=True, text=True
        )

    names = ["front", "back"]
    story = run_released(STORY)
    people, cat = json.loads(story.stdout or pytest.fail(story.stderr))
    people = [person | {"consent": None} for person in people]
    back = new_device("back")
    assert back.control.people() == people
    back.sync()

    names = ["front", "spare"]
    waiting = run_released("front.enroll('Fay')\nfront.sync()")
    assert "upgrade recognd" in waiting.stderr
    front = new_device("front")
    settle(front, back)
    people[0]["valid_until"] = "2099-01-01"
    assert front.control.people()[:-1] == people and front.names()[-1] == "Fay"
    assert front.contents() == back.contents() == new_device("new").sync().contents()
    assert sum(impostor for _, impostor, _ in front.gallery.photos(front.gallery.find("007"))) == 1
    visits = front.server.history(FleetHistory()).visits
    assert [visit.name for visit in visits] == ["Anne", "Bob", "Eve"]
    assert [visit["name"] for visit in front.control.history()] == ["Anne", "Bob"]
    assert database.holds(cat) and not (database.holds("Dan") or front.holds("Dan"))
