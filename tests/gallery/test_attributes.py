"""External ids, groups and last days; merging; and two names for one face."""

import time
from datetime import date, timedelta

import pytest

from recognd.client import RecogndError
from recognd.protocol.people import People
from recognd.system import clock
from recognd.system.clock import DAY
from tests.gallery.helpers import counts, enroll, named, one_line, sample
from tests.history.helpers import DOORS, come, who_came
from tests.support import ANN, BOB, CAT


def test_attributes_reach_events_and_survive_export_and_import(home):
    home.configure(DOORS)
    home.start()
    listener = home.listen()
    enroll(home.control, "Ann", ANN)
    enroll(home.control, "Bob", BOB)
    groups = ["--group", " staff ", "--group", "Staff", "--group", "night shift"]
    home.run("edit", "ann", "--external-id", "007", *groups, "--valid-until", "2999-01-31")
    come(home, ANN)
    listener.until("departure", external_id="007", groups=["staff", "night shift"], visitor=None)
    come(home, CAT)
    listener.until("identity", name=None, external_id=None, groups=[])
    taken = home.run("edit", "Bob", "--external-id", "007", status=1)
    assert "Ann already has the external id" in one_line(taken)

    before = home.control.people()
    home.run("export", backup := home.folder / "backup.db")
    home.control.forget("Ann")
    home.run("import", backup, input="y\n")
    assert home.control.people() == before

    [ann] = home.json("edit", "Ann", "--group", "", "--valid-until", "never")
    assert (ann["external_id"], ann["groups"], ann["valid_until"]) == ("007", [], None)


def test_a_guest_expires_for_good_once_the_clock_has_held(control, monkeypatch):
    def is_named(wall, held=0):
        nonlocal steady
        for seconds in (0, held):
            steady += seconds
            monkeypatch.setattr(time, "time", lambda at=wall + seconds: at)
            control.engine.apply_last_days()
        running = named(control, ANN)
        control.engine.load(control.engine.recogniser.stages)
        assert named(control, ANN) == running
        return running == "Ann"

    now, steady = time.time(), clock.steady()
    monkeypatch.setattr(clock, "steady", lambda: steady)
    enroll(control, "Ann", ANN)
    control.edit("Ann", valid_until=date.today())
    clocks = [now, 5.0, now, now + 1.1 * DAY, now]
    assert list(map(is_named, clocks)) == [True, False, True, False, True]
    assert not is_named(now + 1.1 * DAY, held=clock.SETTLED_AFTER + 1)
    assert list(map(is_named, [now, 5.0])) == [False, False]
    assert control.edit("Ann", groups=["guests"])["expired"]
    control.edit("Ann", valid_until=date.fromtimestamp(now) + timedelta(1))
    assert is_named(now)


def test_one_face_under_two_names_is_pointed_out_and_merged(home):
    home.configure(DOORS)
    daemon = home.start()
    listener, control = home.listen(), home.control
    annie = enroll(control, "Annie B", ANN)["person"]
    enroll(control, "Bob", BOB)
    control.edit("Annie B", external_id="7", groups=["a"])
    come(home, ANN)
    assert control.status()["lookalikes"] == []
    for number in (4, 5, 6):
        ann = control.enroll("Ann", sample(ANN, number), force=True)["person"]
    advice = "recognd merge Ann 'Annie B'"
    assert advice in home.run("status").stdout
    assert advice in home.run("people").stderr

    home.run("merge", "Annie B", "Ann")

    listener.until("gallery", action="merged", person=annie, into=ann)
    assert counts(control) == {"Ann": 6, "Bob": 3}
    assert (come(home, ANN)["external_id"], control.status()["lookalikes"]) == ("7", [])
    assert who_came(home) == [visit["name"] for visit in control.visitors()] == ["Ann", "Ann"]
    for number in (7, 8, 9):
        control.enroll("Anna", sample(ANN, number), force=True)
    daemon.kill()
    assert "recognd merge Ann" in home.run("doctor", status=None).stdout


def test_merging_unlike_faces_asks_first(home):
    home.enroll("Ann", ANN, [1, 2])
    home.enroll("Bob", BOB, [1, 2])
    assert "does not look like" in home.run("merge", "Bob", "Ann", input="n\n", status=1).stderr
    assert "themselves" in one_line(home.run("merge", "ann", "Ann", status=1))
    assert home.run("merge", "Bob", "Ann", input="y\n").stdout.endswith("Ann (4 photos)\n")


def test_an_id_means_one_person_and_never_makes_a_new_one(control):
    ann = enroll(control, "Ann", ANN, [1])["person"]
    enroll(control, ann, BOB, [1])
    assert control.call("forget", person=ann)["name"] == "Ann"
    picture = {"width": 1, "height": 1, "bgr": b"abc"}
    with pytest.raises(RecogndError, match="not enrolled"):
        control.call("enroll", person=ann, pictures=[picture])
    assert counts(control) == {ann: 1}


def test_people_are_listed_in_pages(control):
    for name, person in (("cat", CAT), ("Ann", ANN), ("Bob", BOB)):
        enroll(control, name, person, [1])
    first = control.ask(People(limit=2))
    second = control.ask(People(first.next, limit=2))
    assert [each.name for each in first.people + second.people] == ["Ann", "Bob", "cat"]
    assert second.next is None
