"""The whole state goes into one file and comes back, or nothing changes."""

import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from recognd.access.tokens import Tokens
from recognd.backup import pending
from tests.bridges.web.callers import Caller
from tests.bridges.web.console import Console
from tests.gallery.helpers import enroll, named, one_line
from tests.history.helpers import DOORS, come, holds, who_came
from tests.support import ANN, BOB, STRANGER

MORTAL = """
import os, sys
left = int(sys.argv.pop(1))
def count_down(event, arguments):
    global left
    changes_files = event in ("os.rename", "os.remove", "os.rmdir", "sqlite3.connect")
    if changes_files or (event == "open" and "/state/" in str(arguments[0])):
        if (left := left - 1) < 0:
            os.kill(os.getpid(), 9)
from recognd import cli
import recognd.backup.archive, recognd.backup.handlers
sys.addaudithook(count_down)
cli.main()
"""


@pytest.fixture
def backup(home):
    """It has Ann, her visit, a token and a calibration. Since then all of those have changed."""
    home.configure(DOORS + "[history]\npictures = true\n")
    home.daemon, control = home.start(), home.control
    (folder := home.state_dir / "extractors").mkdir()
    for name, person in (("Ann", ANN), ("Bob", BOB)):
        enroll(control, name, person)
        come(home, person)
        home.run("tokens", "new", name)
        (folder / f"{name}.json").write_text("{}")
        if name == "Ann":
            control.history_since()  # which writes the visit
            home.run("backup", path := home.folder / "backup.zip")
    control.forget("Ann")
    return path


def stop(home):
    home.daemon.terminate()
    home.daemon.wait()


def state_of(home):
    """As the next command finds it, which finishes whatever was cut short."""
    pending.settle(home.state_dir)
    with closing(sqlite3.connect(home.state_dir / "gallery.db")) as gallery:
        people = [name for (name,) in gallery.execute("SELECT name FROM people")]
    with closing(sqlite3.connect(home.state_dir / "history.db")) as history:
        [(last_visit,)] = history.execute("SELECT max(seq) FROM visits")
    tokens = [token.name for token in Tokens(home.state_dir).all()]
    return people, last_visit, tokens, sorted(p.stem for p in home.state_dir.glob("extractors/*"))


THEN, NOW = (["Ann"], 1, ["Ann"], ["Ann"]), (["Bob"], 2, ["Ann", "Bob"], ["Ann", "Bob"])


@pytest.mark.parametrize("is_running", [True, False])
def test_restore_asks_and_then_replaces_everything(home, backup, is_running):
    if not is_running:
        stop(home)
    refused = home.run("restore", backup, input="n\n", status=1)
    assert "1 person, 1 visit and 1 token" in refused.stdout and "forgotten since" in refused.stderr
    assert state_of(home) == NOW and not holds(home, b'"Ann"]')
    home.run("restore", backup, input="y\n")
    assert state_of(home) == THEN and not holds(home, b"Bob")
    if not is_running:
        home.start()
    assert (named(home.control, ANN), who_came(home)) == ("Ann", ["Ann"])
    [visit] = home.control.history()
    assert home.control.call("history_photo", visit=visit["visit"])["jpeg"]
    assert [each["action"] for each in home.control.audit()] == ["enrolled"] * 3 + ["restored"]
    assert come(home, STRANGER)["verdict"] == "stranger"


def test_a_backup_that_is_cut_damaged_newer_or_foreign_changes_nothing(home, backup):
    def with_file(name, change):
        with zipfile.ZipFile(backup) as old, zipfile.ZipFile(bad, "w") as new:
            for each in old.namelist():
                new.writestr(each, change(old.read(each)) if each == name else old.read(each))
        return bad.read_bytes()

    def manifest(**fields):
        return with_file("backup.json", lambda text: json.dumps(json.loads(text) | fields))

    whole, bad = backup.read_bytes(), home.folder / "bad.zip"
    middle = len(whole) // 2
    for content, complaint in (
        (b"", "no backup"),
        (whole[:-30], "cut short"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "damaged"),
        (manifest(format=2), "upgrade recognd"),
        (manifest(files=["backup.json"]), "it holds"),
        (with_file("gallery.db", lambda db: db[:63] + b"\x63" + db[64:]), "upgrade recognd"),
        (with_file("history.db", lambda db: db[:63] + b"\x63" + db[64:]), "upgrade recognd"),
        (with_file("history.db", lambda db: db[:5000]), "cannot be used"),
        (with_file("tokens.json", lambda text: text[:-5]), "damaged"),
    ):
        bad.write_bytes(content)
        assert complaint in one_line(home.run("restore", bad, "--yes", status=1))
    assert state_of(home) == NOW


def killed_after(steps, home, *arguments):
    command = [sys.executable, "-c", MORTAL, str(steps), *home.command[3:], *map(str, arguments)]
    status = subprocess.run(command, capture_output=True).returncode
    assert status in (0, -9)
    return bool(status)


def test_a_kill_at_any_step_of_a_restore_leaves_the_old_state_or_the_new(home, backup):
    stop(home)
    home.run("backup", present := home.folder / "present.zip")
    outcomes, steps = [], 0
    while killed_after(steps, home, "restore", backup, "--yes"):
        outcomes.append(state_of(home))
        assert not [*home.state_dir.glob(".restore*")]
        if outcomes[-1] == THEN:
            home.run("restore", present, "--yes")
        steps += 3
    assert {each == THEN for each in outcomes} == {True, False}
    assert all(each in (THEN, NOW) for each in outcomes)


def test_a_kill_during_a_backup_leaves_the_earlier_one(home, backup):
    earlier, steps = backup.read_bytes(), 0
    while killed_after(steps, home, "backup", backup) and backup.read_bytes() == earlier:
        steps += 3
    assert steps > 3
    home.run("restore", backup, "--yes")
    assert state_of(home) == NOW


def test_through_the_api(home, backup):
    home.console = Console(home)
    caller, weak = Caller(home, "admin"), Caller(home, "weak", ["gallery"])
    assert weak.refusal("GET", "/v1/backup") == (403, "forbidden")
    assert weak.refusal("POST", "/v1/restore", data=backup.read_bytes()) == (403, "forbidden")
    saved = caller.get("/v1/backup").content
    assert caller.refusal("POST", "/v1/restore?replace=true", data=saved[:-9])[0] == 422
    home.control.rename("Bob", "Robert")
    assert caller.ok("POST", "/v1/restore", data=saved)["people"] == 1
    assert named(home.control, BOB) == "Robert"
    caller.ok("POST", "/v1/restore?replace=true", data=saved)
    [last] = caller.ok("GET", "/v1/audit?newest_first=true&limit=1")["changes"]
    assert (named(home.control, BOB), last["action"], last["actor"]) == ("Bob", "restored", "admin")
