"""The history and returning strangers, with a real daemon and the commands."""

import csv
import resource

import pytest

from recognd.client import RecogndError
from recognd.gallery.store import Gallery
from recognd.protocol.audit import RECOGND
from recognd.protocol.history import EnrollStranger, Strangers
from tests.gallery.helpers import enroll, named, one_line
from tests.history.helpers import DOORS, come, holds, who_came
from tests.support import ANN, BOB, OTHER_STRANGER, STRANGER, wait_for


def start(home, history=""):
    home.configure(f"{DOORS}[history]\n{history}")
    return home.start()


def test_visits_outlive_a_kill_follow_a_rename_and_go_with_their_person(home):
    daemon = start(home)
    ann = enroll(home.control, "Ann", ANN)["person"]
    cursor = home.control.history_since(limit=0)["cursor"]
    visits = [come(home, ANN), come(home, STRANGER, "gate"), come(home, ANN, "gate")]
    wait_for(lambda: home.control.status()["history"]["unwritten"] == 0)
    home.control.rename("Ann", "=Anne")
    missed = home.control.history_since(cursor)["visits"]
    assert [row["visit"] for row in missed] == [visit["visit"] for visit in visits]
    assert not (home.state_dir / "history-pictures").exists()
    daemon.kill()
    daemon.wait()

    assert [row["name"] for row in home.json("history")] == ["=Anne", None, "=Anne"]
    filters = ["--since", "2h", "--until", "today", "--person", "=anne", "--camera", "gate"]
    [row] = csv.DictReader(home.run("history", "--csv", *filters).stdout[1:].splitlines())
    assert (row["visit"], row["name"], row["person"]) == (visits[2]["visit"], "'=Anne", ann)
    assert f"{visits[0]['visit']}  =Anne" in home.run("history").stdout.splitlines()[1]
    assert "No visit" in one_line(home.run("history", "--until", "2d"))
    assert "is not a time" in home.run("history", "--since", "soon", status=2).stderr

    home.run("forget", "--yes", "=Anne")
    assert [holds(home, visit["visit"].encode()) for visit in visits] == [False, True, False]
    assert not holds(home, ann.encode())


def test_a_removal_that_a_crash_kept_from_the_history_reaches_it_at_the_next_start(home):
    daemon = start(home)
    enroll(home.control, "Ann", ANN)
    come(home, ANN)
    assert who_came(home) == ["Ann"]
    daemon.kill()
    gallery = Gallery(home.state_dir / "gallery.db")
    gallery.forget({gallery.require("Ann").id: RECOGND})
    assert home.json("history") == []


def test_a_stranger_keeps_an_id_and_all_their_visits_are_named_at_once(home):
    start(home)
    enroll(home.control, "Ann", ANN)
    cast = [(STRANGER, 320), (OTHER_STRANGER, 320), (ANN, 320), (STRANGER, 301), (STRANGER, 342)]
    first, other, ann, *again = (come(home, who, x=x)["visitor"] for who, x in cast)
    assert first and other and first != other
    assert (ann, again) == (None, [first, first])
    [stranger] = home.control.ask(Strangers()).strangers
    assert (stranger.visitor, stranger.visits) == (first, 3)

    home.control.ask(EnrollStranger(first, name="Dan"))

    assert who_came(home) == ["Dan", None, "Ann", "Dan", "Dan"]
    assert [visit["name"] for visit in home.control.visitors()].count("Dan") == 3
    assert home.control.ask(Strangers()).strangers == []
    assert named(home.control, STRANGER) == "Dan"


@pytest.mark.parametrize("pictures", ["false", "true"])
def test_a_stranger_outlasts_a_restart_only_with_pictures(home, pictures):
    daemon = start(home, f"pictures = {pictures}")
    first = come(home, STRANGER)
    home.control.reload()
    assert come(home, STRANGER)["visitor"] == first["visitor"]
    daemon.terminate()
    daemon.wait()
    assert holds(home, b"JFIF") == (pictures == "true")
    home.start()
    home.control.people()
    assert (come(home, STRANGER)["visitor"] == first["visitor"]) == (pictures == "true")
    if pictures == "true":
        home.control.enroll_visit(first["visit"], "Dan")
        assert who_came(home) == ["Dan", None, None]


def test_forget_reaches_the_visits_that_someone_made_as_a_stranger(home):
    start(home, "pictures = true")
    before = come(home, ANN)
    enroll(home.control, "Ann", ANN)
    come(home, ANN)
    assert (who_came(home), holds(home, b"JFIF")) == ([None, "Ann"], True)
    home.control.forget("Ann")
    assert (who_came(home), holds(home, b"JFIF"), home.control.visitors()) == ([], False, [])
    assert come(home, ANN)["visitor"] not in (before["visitor"], None)


def test_with_no_days_nothing_is_kept(home):
    start(home, "days = 0\npictures = true")
    assert come(home, STRANGER)["visitor"] is None
    assert "no history is kept" in one_line(home.run("history", status=1))
    assert not list(home.state_dir.glob("history*"))


def test_a_full_disk_and_a_damaged_file_stop_nothing_and_status_says_so(home):
    daemon = start(home)
    enroll(home.control, "Ann", ANN)
    enroll(home.control, "Bob", BOB)
    come(home, ANN)
    assert who_came(home) == ["Ann"]
    _, unlimited = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
    assert come(home, BOB)["name"] == "Bob"
    wait_for(lambda: home.control.status()["history"]["problem"])
    assert "1 visit waiting" in home.run("status").stdout
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert who_came(home) == ["Ann", "Bob"]
    assert home.control.status()["history"]["problem"] is None

    (home.state_dir / "history.db").write_bytes(b"garbage" * 1000)
    with pytest.raises(RecogndError, match=r"history\.db"):
        who_came(home)
    assert come(home, ANN)["name"] == "Ann"
    assert who_came(home) == ["Ann"]
    assert "damaged" in home.run("status").stdout
