"""A list goes in as one change, or not at all."""

import pytest

from recognd.client import Code, RecogndError
from tests.bridges.web.callers import Caller
from tests.bridges.web.console import Console
from tests.gallery.helpers import enroll, named, one_line, sample
from tests.support import ANN, BOB, CAT, STRANGER

HEADING = "external_id,name,groups,valid_until\n"
STAFF = ["001,Ann,staff,", "002,Sam,,2099-01-31", "003,Sam,staff,"]


def photos_in(home):
    (folder := home.folder / "badges" / "003").mkdir(parents=True, exist_ok=True)
    for name, person, number in (("001.PNG", ANN, 1), ("002.png", BOB, 1), ("003/a.png", CAT, 1)):
        if not (path := folder.parent / name).exists():
            path.write_bytes(sample(person, number))
    return folder.parent


def load(home, rows, *options, **more):
    (path := home.folder / "staff.csv").write_text(HEADING + "\n".join(rows))
    return home.run("roster", path, "--photos", photos_in(home), *options, **more)


def test_it_is_shown_applied_as_one_entry_and_changes_nothing_when_run_again(either):
    assert "3 to add" in load(either, STAFF, "--dry-run").stdout
    assert either.json("people") == either.json("audit") == []
    load(either, STAFF)
    loaded = either.json("people")
    assert sorted((p["external_id"], p["name"], p["photos"], p["valid_until"]) for p in loaded) == [
        *(("001", "Ann", 1, None), ("002", "Sam", 1, "2099-01-31"), ("003", "Sam", 1, None))
    ]
    assert "3 unchanged" in load(either, STAFF).stdout

    (photos_in(either) / "003/b.png").write_bytes(sample(CAT, 2))
    later = ["001,Anne,,", STAFF[2]]
    assert "1 not on the list" in load(either, later, "--dry-run").stderr
    shown = load(either, later, "--remove-missing").stdout.splitlines()
    assert shown[:3] == [
        "change  001  Anne: name Anne (was Ann), no groups (was staff)",
        "change  003  Sam: 1 photo added",
        "remove  002  Sam: not on the list",
    ]
    assert either.json("identify", either.photo(BOB, 1))[0]["faces"][0]["name"] is None
    assert [entry["action"] for entry in either.json("audit")] == ["roster"] * 2
    either.run(*shown[-1].partition(": recognd ")[2].split())
    assert either.json("people") == loaded


def test_a_much_shorter_list_asks_and_a_leaver_who_returns_is_as_before(home, control):
    enroll(control, "Visitor", STRANGER)
    load(home, STAFF)
    before = control.people()
    for rows in ([], STAFF[:1]):
        assert "Remove" in load(home, rows, "--remove-missing", status=1).stderr
    assert control.people() == before
    load(home, [], "--remove-missing", input="y\n")
    assert [person["name"] for person in control.people()] == ["Visitor"]
    load(home, STAFF)
    assert control.people() == before


def test_each_mistake_has_its_row_and_nothing_is_half_applied(home, control):
    load(home, STAFF[:1])
    before, folder = control.people(), photos_in(home)
    rows = ["1,Ann,,", STAFF[1], "002,Again,,", "004,Dan,,", "003,Sam,,01/02/2099"]
    assert [
        line.partition(", ")[2][:28] for line in load(home, rows, status=1).stderr.split("\n")
    ] == [
        *(
            "row 2: the id 1 is new, and ",
            "row 4: the id 002 is in row ",
            "row 5: there is no photo for",
        ),
        *("row 6: 01/02/2099 could be 2", "", ""),
    ]
    (folder / "004.jpg").write_text("no picture")
    (folder / "005.png").write_bytes(sample(BOB, 1))
    (folder / "006.png").write_bytes(sample(ANN, 1)[:-1] + b"\0")
    said = load(home, [*STAFF, "004,Dan,,", "005,Eve,,", "006,Fay,,"], status=1).stderr
    for complaint in (
        "row 5: ",
        "004.jpg: neither a photo",
        "row 6: this picture is already",
        "row 7: ",
    ):
        assert complaint in said
    assert control.people() == before and len([*control.audit()]) == 1


def test_through_the_api(home):
    home.start()
    home.console = Console(home)
    caller = Caller(home, "hr")
    text = "name,external_id,photo\nAnn,1,badges\\ann.png\n"
    files = [("file", ("staff.csv", text)), ("file", ("ann.png", sample(ANN, 1)))]
    assert caller.refusal("POST", "/v1/roster", files=files[:1]) == (422, "refused")
    assert caller.ok("POST", "/v1/roster?dry_run=true", files=files)["change"] is None
    assert caller.ok("POST", "/v1/roster", files=files)["change"] == 1
    assert named(home.control, ANN) == "Ann"
    empty = "external_id,name\n"
    assert caller.refusal("POST", "/v1/roster?remove_missing=true", data=empty)[0] == 422
    caller.ok("POST", "/v1/roster?remove_missing=true&confirmed=true", data=empty)
    assert [(each["actor"], each["summary"]) for each in home.control.audit()][1:] == [
        ("hr", "Ann: no longer enrolled")
    ]
    cut_short = {
        "data": "--x\r\n\r\n" + empty,
        "headers": {"content-type": "multipart/form-data; boundary=x"},
    }
    assert caller.refusal("POST", "/v1/roster", **cut_short) == (400, "bad_request")


def test_namesakes_are_offered_enrolled_and_told_apart_by_any_id(home, control):
    home.run("enroll", "Sam", *(home.photo(ANN, n) for n in (1, 2, 3)), "--external-id", "A1")
    refused = home.run("enroll", "Sam", home.photo(BOB, 1), status=1).stdout
    assert 0 < refused.index("--namesake") < refused.index("--force")
    enroll(control, "Cat", CAT, [1])
    assert "--namesake" in one_line(home.run("rename", "Cat", "sam", status=1))
    home.run("enroll", "Sam", home.photo(BOB, 1), "--external-id", "B2", "--valid-until", "friday")
    third = control.enroll("Sam", sample(STRANGER, 1), namesake=True)["person"]
    with pytest.raises(RecogndError, match="could be 3 people") as raised:
        control.forget("Sam")
    assert raised.value.code == Code.AMBIGUOUS

    home.run("enroll", "B2", home.photo(BOB, 2), "--force")
    home.run("enroll", third, home.photo(STRANGER, 2), "--force")
    assert len(home.json("photos", "B2")) == len(home.json("photos", third)) == 2
    paged, after = [], None
    while after or not paged:
        page = control.call("people", limit=1, after=after)
        paged, after = paged + page["people"], page["next"]
    assert paged == control.people() and len(paged) == 4
    for command in (["history", "--person"], ["audit", "--person"], ["edit"], ["forget", "--yes"]):
        home.run(*command, "B2")
    assert len(control.people()) == 3
