"""Who changed the gallery, what is held on one person, and what `forget` leaves."""

import csv
import getpass
import json
import time
import zipfile
from datetime import date

import pytest

from recognd.client import RecogndError
from recognd.system.clock import DAY
from tests.bridges.web.callers import Caller
from tests.bridges.web.console import Console
from tests.gallery.helpers import enroll, named, one_line, sample
from tests.history.helpers import DOORS, come, holds, who_came
from tests.support import ANN, BOB, STRANGER


def test_each_change_is_a_line_with_the_kernels_word_on_who_made_it(either):
    claims = dict.fromkeys(("USER", "LOGNAME", "SUDO_USER"), "mallory")
    photos = either.photo(ANN, 1), either.photo(ANN, 2)
    either.run("enroll", "Ann", *photos, "--consent", "form 7", "--group", "staff", env=claims)
    either.run("rename", "Ann", "=Anne")
    either.run("edit", "=Anne", "--group", "staff")  # which changes nothing
    either.enroll("Bob", BOB, [1])

    enrolled, renamed = either.json("audit", "--person", "=Anne", "--since", "1h")
    assert (enrolled["actor"], enrolled["via"]) == (getpass.getuser(), "user")
    assert enrolled["after"] == {"name": "Ann", "enrolled": True, "photos": 2} | {
        "consent": "form 7",
        "groups": ["staff"],
    }
    assert (renamed["before"], renamed["after"]) == ({"name": "Ann"}, {"name": "=Anne"})
    rows = list(csv.DictReader(either.run("audit", "--csv").stdout[1:].splitlines()))
    assert [(row["action"], row["name"]) for row in rows] == [
        *(("enrolled", "'=Anne"), ("renamed", "'=Anne"), ("enrolled", "Bob"))
    ]
    assert "No change" in one_line(either.run("audit", "--until", "yesterday"))


def test_a_token_and_a_login_are_named_and_nobody_can_claim_to_be_one(home):
    home.start()
    ann = enroll(home.control, "Ann", ANN, [1])["person"]
    home.console = console = Console(home)
    Caller(home, "payroll").ok("PATCH", f"/v1/people/{ann}", json={"groups": ["a"]})
    link = home.run("web", "--link", "--name", "Zoë-Marie").stdout
    console.sign_in(link.strip().partition("#token=")[2])
    assert console.send("POST", f"/v1/people/{ann}/rename", '{"new": "Anne"}').status == 200
    actors = [(change["actor"], change["via"]) for change in home.control.audit()]
    assert actors[1:] == [("payroll", "token"), ("Zoë-Marie", "login")]

    rename = {"op": "rename", "person": ann, "new": "Eve"}
    for credential in ("payroll", "rcd_payroll", f"1-2-{b'boss'.hex()}-3 4"):
        with pytest.raises(RecogndError, match="wrong, or has ended"):
            home.control.call("on_behalf", credential=credential, request=rename)


def test_the_audit_is_paged_and_kept_for_its_days(home, control):
    enroll(control, "Ann", ANN, [1])
    for number in range(7):
        control.edit("Ann", consent=f"form-{number}")
    for filters in ({}, {"since": 0}, {"name": "Ann"}):
        for newest_first in (False, True):
            listed = control.audit(limit=3, newest_first=newest_first, **filters)
            assert [each["change"] for each in listed] == sorted(range(1, 9), reverse=newest_first)
    days = control.engine.settings.audit.days
    control.engine.expire(time.time() + (days - 1) * DAY)
    assert len([*control.audit()]) == 8
    control.engine.expire(time.time() + (days + 1) * DAY)
    assert ([*control.audit()], holds(home, b"form-5")) == ([], False)
    control.rename("Ann", "Anne")
    assert [each["change"] for each in control.audit()] == [9]


def test_forget_leaves_that_someone_was_forgotten_and_nothing_of_who(home, control):
    ann = control.enroll("Annabel", sample(ANN, 1), consent="form 4711")["person"]
    annie = control.enroll("Annie", sample(ANN, 2), force=True)["person"]
    control.enroll("Bob", sample(BOB, 1))
    control.merge("Bob", "Annabel", force=True)
    control.undo(4)
    control.merge("Annie", "Annabel", force=True)
    control.forget("Annabel")
    changes = [*control.audit()]
    assert (changes[-1]["action"], changes[-1]["name"], len(changes)) == ("forgotten", None, 7)
    for piece in ("Annabel", "Annie", "form 4711", ann, annie):
        assert piece not in json.dumps(changes) and not holds(home, piece.encode())
    for change in (1, 5, 7):
        with pytest.raises(RecogndError):
            control.undo(change)
    assert named(control, BOB) == "Bob"


@pytest.mark.parametrize("is_running", [True, False])
def test_g2_a_forgotten_face_goes_from_other_peoples_rejections(home, is_running):
    home.configure(DOORS)
    daemon, control = home.start(), home.control
    enroll(control, "Bob", BOB)
    for who in (ANN, STRANGER):
        control.reject_visit(come(home, who)["visit"], "Bob")
    hers, theirs = (each["photo"] for each in control.photos("Bob") if each["impostor"])
    jpeg = control.photo(hers)
    enroll(control, "Ann", ANN)
    if not is_running:
        daemon.terminate()
        daemon.wait()
    home.run("forget", "--yes", "Ann")
    assert [each["photo"] for each in home.json("photos", "Bob") if each["impostor"]] == [theirs]
    assert not holds(home, jpeg[-100:])


def test_g4_whatever_forget_would_erase_is_listed_and_exported(home):
    home.configure(DOORS + "[history]\npictures = true\n")
    daemon, control = home.start(), home.control
    visits = [come(home, ANN)["visit"]]
    enroll(control, "Gina", ANN)
    enroll(control, "Bob", BOB)
    visits.append(come(home, ANN)["visit"])
    control.edit("Gina", valid_until=date(2020, 1, 1), consent="a guest's form")
    visits.append(come(home, ANN)["visit"])
    control.reject_visit(come(home, STRANGER)["visit"], "Gina")
    control.remove_photo(control.photos("Gina")[0]["photo"])
    daemon.terminate()
    daemon.wait()

    listed = home.json("history", "--person", "Gina")
    assert [(row["visit"], row["name"]) for row in listed] == [
        *zip(visits, [None, "Gina", None], strict=True)
    ]
    home.run("export", "--person", "Gina", path := home.folder / "gina.zip")
    with zipfile.ZipFile(path) as archive:
        folders = [name.partition("/")[0] for name in archive.namelist() if name.endswith(".jpg")]
        assert sorted(folders) == ["photos"] * 2 + ["removed-photos"] + ["visits"] * 3
        assert json.loads(archive.read("person.json"))["consent"] == "a guest's form"
        assert all(visit in archive.read("visits.csv").decode() for visit in visits)
        assert b"last day 2020-01-01" in archive.read("audit.csv")
        assert b"Bob" not in b"".join(map(archive.read, archive.namelist()))
    assert path.stat().st_mode & 0o777 == 0o600
    home.run("forget", "--yes", "Gina")
    home.start()
    assert who_came(home) == [None]


def test_an_import_says_what_it_changed_and_leaves_out_what_was_removed(home, control):
    enroll(control, "Ann", ANN)
    control.edit("Ann", groups=["staff"])
    home.run("export", export := home.folder / "export.db")
    control.remove_photo(control.photos("Ann")[0]["photo"])
    control.edit("Ann", groups=[])
    before = control.people()
    assert "Ann: 1 photo left out, having been removed here" in home.run("import", export).stdout
    assert control.people() == before
