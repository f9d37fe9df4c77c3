"""Two real daemons with their bridges, by the commands, the API and the console."""

import csv
import json
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
import schemathesis
from playwright.sync_api import expect, sync_playwright

from recognd.bridges.web.api.routes import document
from tests.bridges.web.callers import Caller
from tests.bridges.web.console import Console, go, launch_chromium
from tests.gallery.helpers import enroll, named, no_room_for
from tests.history.helpers import DOORS, come, holds, who_came
from tests.support import ANN, BOB, CAT, PATIENCE, Home, wait_for


@pytest.fixture
def other_home():
    with tempfile.TemporaryDirectory(prefix="recognd-") as folder, Home(Path(folder)) as home:
        yield home


def set_up(home, name, database, more=""):
    """As the manual does it: the printed SQL goes to psql."""
    grant, psql = home.run("fleet", "grant", name), database.cluster.programs / "psql"
    command = [psql, "--set=ON_ERROR_STOP=1", database.admin.url]
    subprocess.run(command, input=grant.stdout, text=True, check=True)
    password = grant.stderr.split()[-1]
    assert password not in grant.stdout
    login = f'url = "{database.cluster.url(name, database.name)}"\npassword = "{password}"\n'
    home.configure(f'device = "{name}"\n{DOORS}[fleet]\n{login}{more}')


def names(home):
    return [person["name"] for person in home.control.people()]


def fleet_of(home):
    return home.control.status()["fleet"]


def test_two_doors_with_galleries_of_their_own(home, other_home, database):
    front, back = home, other_home
    set_up(front, "front", database)
    set_up(back, "back", database, '[recognition]\nextractors = ["lfa"]\n')
    for each in (front, back):
        each.start()
    enroll(front.control, "Annabel", ANN, range(1, 6))
    enroll(front.control, "Sam", BOB)
    enroll(back.control, "Annie", ANN, range(6, 9))
    enroll(back.control, "Sam", CAT)
    assert "`recognd fleet` is not running" in fleet_of(front)["problem"]
    front.spawn("fleet")
    wait_for(lambda: database.holds("Sam"))
    back.spawn("fleet")

    wait_for(lambda: names(front) == names(back) == ["Annabel", "Annie", "Sam", "Sam"])
    wait_for(lambda: named(back.control, BOB) == "Sam" and named(front.control, CAT) == "Sam")
    wait_for(lambda: fleet_of(front)["clashes"] and front.control.status()["lookalikes"])
    status = front.run("status").stdout
    assert "Fleet: in touch" in status and "Two people are called Sam" in status
    assert re.search(r"recognd merge (Annie Annabel|Annabel Annie)", status)
    front.control.merge("Annie", "Annabel")
    wait_for(lambda: named(back.control, ANN) == "Annabel")

    visit = come(back, ANN)["visit"]
    come(front, BOB, "gate")
    wait_for(lambda: len(database.query("SELECT 1 FROM recognd.visits")) == 2)
    [row] = csv.DictReader(
        front.run("history", "--device", "back", "--csv").stdout[1:].splitlines()
    )
    assert (row["visit"], row["name"], row["device"]) == (visit, "Annabel", "back")
    look_at_the_api_and_the_console(front)

    photos = [front.control.photo(each["photo"]) for each in front.control.photos("Annabel")]
    front.control.forget("Annabel")
    wait_for(lambda: named(back.control, ANN) is None and not who_came(back))
    pieces = [b"Annabel", b"Annie", *(photo[-200:] for photo in photos)]
    assert not any(holds(each, piece) for each in (front, back) for piece in pieces)
    assert not any(map(database.holds, ["Annabel", "Annie", visit, *pieces[2:]]))

    front.run("fleet", "revoke", "back", "--run", database.admin.url)
    wait_for(lambda: "authentication failed" in (fleet_of(back)["problem"] or ""))
    assert "out of touch" in back.run("doctor", status=1).stdout
    assert named(back.control, BOB) == "Sam"


def look_at_the_api_and_the_console(home):
    home.console = Console(home)
    caller, schema = Caller(home, "tests"), schemathesis.openapi.from_dict(document())
    for path in ("/v1/fleet/devices", "/v1/fleet/history", "/v1/fleet/history.csv", "/v1/status"):
        reply = caller.get(path)
        assert reply.ok and "front" in reply.text
        schema[path]["GET"].validate_response(reply)
    [row] = caller.ok("GET", "/v1/fleet/history", params={"device": "back"})["visits"]
    assert (row["name"], row["device"]) == ("Annabel", "back")

    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        expect.set_options(timeout=PATIENCE * 1000)
        page.goto(home.console.link)
        go(page, "People")
        expect(page.get_by_text("Two people are called Sam")).to_be_visible()
        go(page, "Fleet")
        expect(page.get_by_text("2 devices, 2 in touch")).to_be_visible()
        page.get_by_role("link", name="back").click()
        visits = page.get_by_role("list", name="Past visits").locator(".visit")
        expect(visits).to_have_text([re.compile("Annabel.*back · door")])
        page.get_by_label("Device").select_option(label="The whole fleet")
        expect(visits).to_have_count(2)
        page.get_by_label("Device").select_option(label="This device")
        expect(visits).to_have_text([re.compile("Sam.*gate")])


def test_a_lone_device_is_told_what_is_missing(home):
    for command in (["fleet"], ["history", "--fleet"]):
        assert "set url under [fleet]" in home.run(*command, status=1).stderr


def test_forgetting_crosses_the_fleet_to_and_from_a_full_disk(home, other_home, database):
    full, other = home, other_home
    set_up(full, "full", database)
    set_up(other, "other", database)
    daemon, _ = full.start(), other.start()
    for name, person in (("Ann", ANN), ("Bob", BOB), ("Cat", CAT)):
        enroll(other.control, name, person)
    for each in (full, other):
        each.spawn("fleet")
    wait_for(lambda: named(full.control, CAT) == "Cat" and len(names(full)) == 3)

    def devices():
        return map(json.loads, other.run("fleet", "devices", "--json").stdout.splitlines())

    def unsent():
        return {row["device"]: row["backlog"]["changes"] for row in devices()}

    with no_room_for(daemon):
        other.control.forget("Ann")
        wait_for(lambda: names(full) == ["Bob", "Cat"])
        assert named(full.control, ANN) is None
        full.control.forget("Bob")
        wait_for(lambda: names(other) == ["Cat"])
        wait_for(lambda: unsent() == {"full": 2, "other": 0})
    wait_for(lambda: unsent()["full"] == 0 and not fleet_of(full)["problem"])
    assert names(full) == ["Cat"] and not (holds(full, b"Annann") or holds(full, b"Bobbob"))
