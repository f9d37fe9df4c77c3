"""Undo puts everything back as it was, or refuses and says why."""

import time
from datetime import date, timedelta

import pytest

from recognd.client import Code, RecogndError
from recognd.demo.clip import Appearance
from recognd.protocol.audit import UNDO_DAYS
from recognd.system.clock import DAY
from tests.gallery.helpers import counts, enroll, named, one_line, present, sample
from tests.history.helpers import DOORS, come, holds, who_came
from tests.support import ANN, BOB, CAT, STRANGER, wait_for

PLACES = (320, 301, 342, 280, 363, 259)


def gallery_of(control):
    return [(person, control.photos(person["person"])) for person in control.people()]


def everything(home):
    control = home.control
    recent = [{**visit, "time": None} for visit in control.visitors()]
    return gallery_of(control), [*control.history()], recent, control.call("strangers")


def latest(control):
    return [*control.audit()][-1]["change"]


@pytest.fixture
def door(home):
    home.configure(DOORS)
    home.daemon = home.start()
    enroll(home.control, "Ann", ANN)
    return home


def returning(home, times):
    return [come(home, STRANGER, x=x) for x in PLACES[:times]]


def test_u1_undoing_the_name_of_one_visit_leaves_the_strangers_others(door):
    *_, last = returning(door, 6)
    before = everything(door)
    door.control.enroll_visit(last["visit"], "Typo")
    said = door.run("undo", last["visit"]).stdout
    assert "Typo: no longer enrolled, 1 photo removed, 1 visit labelled (stranger)" in said
    assert everything(door) == before
    assert come(door, STRANGER)["visitor"] == last["visitor"]
    door.control.forget("Typo")
    assert len(who_came(door)) == 7 and not holds(door, b"Typo")


def test_u2_a_rejection_that_a_mistaken_name_lifted_comes_back(door):
    for number in (1, 2, 3):
        door.control.enroll("Ann", sample(STRANGER, number), force=True)
    first, second = returning(door, 2)
    unjudged = everything(door)
    door.control.reject_visit(first["visit"])
    before = everything(door)
    for visit in (first, second):
        door.control.enroll_visit(visit["visit"], "Ann", force=True)
        assert named(door.control, STRANGER) == "Ann"
        door.control.undo_visit(visit["visit"])
        assert (everything(door), named(door.control, STRANGER)) == (before, None)
    door.control.undo_visit(first["visit"])
    assert everything(door) == unjudged


def test_u3_a_name_that_was_given_twice_is_undone_once(door):
    [visit] = returning(door, 1)
    before = everything(door)
    for _ in range(2):
        door.control.enroll_visit(visit["visit"], "Finn")
    door.control.undo_visit(visit["visit"])
    assert everything(door) == before
    assert "no correction" in one_line(door.run("undo", visit["visit"], status=1))


def test_u3_after_a_merge(door):
    visit = come(door, ANN)["visit"]
    door.control.enroll_visit(visit, "Annie", force=True)
    door.control.merge("Annie", "Ann")
    assert counts(door.control) == {"Ann": 4}
    door.control.undo_visit(visit)
    assert (counts(door.control), who_came(door)) == ({"Ann": 3}, ["Ann"])


def test_u3_while_the_person_is_in_view(home):
    home.configure(home.film([Appearance(STRANGER, 1, 0, 2, 320, 320)], 2))
    home.start()
    [visit] = wait_for(lambda: [v for v in home.control.visitors() if v["verdict"] == "stranger"])
    home.control.enroll_visit(visit["visit"], "Finn")
    assert present(home) == ["Finn"]
    home.control.undo_visit(visit["visit"])
    assert (present(home), home.control.people()) == ([None], [])
    home.configure()
    home.control.reload()
    [after] = home.control.visitors()
    assert (after["visit"], after["verdict"], after["corrected"]) == (
        visit["visit"],
        "stranger",
        False,
    )


def test_u4_a_photo_that_became_a_rejection_is_the_persons_again(door):
    visit = come(door, ANN)["visit"]
    door.control.enroll_visit(visit, "Ann")
    before = everything(door)
    door.control.reject_visit(visit)
    assert counts(door.control) == {"Ann": 3}
    door.control.undo_visit(visit)
    assert everything(door) == before


def test_u5_the_other_visits_are_offered_and_both_namings_can_be_undone(door):
    *_, last = returning(door, 3)
    first = everything(door)
    offer = door.run("enroll", "Dan", "--visit", last["visit"]).stderr
    second = everything(door)
    [listed] = door.control.call("strangers")["strangers"]
    assert (listed["name"], listed["visits"], "2 other visits" in offer) == ("Dan", 2, True)
    door.run(*offer.partition(": recognd ")[2].split())
    assert who_came(door) == ["Dan"] * 3

    with pytest.raises(RecogndError, match="depends on it"):
        door.control.undo_visit(last["visit"])
    door.run("undo", "--change", latest(door.control))
    assert everything(door) == second
    door.control.undo_visit(last["visit"])
    assert everything(door) == first


def test_u6_a_merge_keeps_the_earlier_last_day_and_is_undone_after_a_restart(door):
    control, friday = door.control, date.today() + timedelta(5)
    control.enroll("Guest", sample(BOB, 1), external_id="G1", valid_until=friday, groups=["a"])
    control.edit("Ann", external_id="A1", valid_until=friday + timedelta(30))
    for who in (ANN, BOB):
        come(door, who)
    before = gallery_of(control), who_came(door)
    assert "G1 is no longer in use" in door.run("merge", "Guest", "Ann", "--yes").stderr
    [ann] = control.people()
    assert (ann["valid_until"], ann["groups"], who_came(door)) == (str(friday), ["a"], ["Ann"] * 2)
    door.daemon.kill()
    door.daemon.wait()
    [*_, merge] = door.json("audit")
    assert "parted from Ann" in door.run("undo", "--change", merge["change"], "--dry-run").stdout
    assert len(door.json("people")) == 1
    door.run("undo", "--change", merge["change"])
    door.start()
    assert (gallery_of(control), who_came(door)) == before
    assert named(control, BOB) == "Guest"


def test_u7_an_expired_guest_is_not_enrolled_again_unawares(control):
    enroll(control, "Gina", ANN)
    control.edit("Gina", valid_until=date(2020, 1, 1))
    with pytest.raises(RecogndError, match="this looks like Gina, who has expired"):
        control.enroll("Georgina", sample(ANN, 4))
    assert control.enroll("Gina", sample(ANN, 4))["added"] == 1


def test_a_later_change_that_depends_on_one_is_named(control):
    def refused(change):
        before = gallery_of(control)
        with pytest.raises(RecogndError) as raised:
            control.undo(change)
        assert (gallery_of(control), raised.value.code) == (before, Code.DEPENDED_ON)
        return raised.value.fields.get("change")

    enroll(control, "Ann", ANN, [1, 2])  # changes 1 and 2
    assert refused(1) == 2
    control.rename("Ann", "Anne")
    enroll(control, "Ann", BOB, [1])
    assert refused(3) == 4
    for who, external_id in (("Anne", "7"), ("Anne", None), ("Ann", "7")):
        control.edit(who, external_id=external_id)
    assert (refused(5), refused(6)) == (6, 7)
    control.remove_photo(control.photos("Anne")[1]["photo"])
    control.enroll("Cat", sample(ANN, 2), force=True)
    assert refused(8) is None
    for change in range(9, 0, -1):
        control.undo(change)
    assert control.people() == []
    with pytest.raises(RecogndError, match="has been undone, by change 18"):
        control.undo(1)
    control.undo(18)
    assert named(control, ANN) == "Ann"


def test_what_was_removed_is_erased_after_the_stated_time(home, control):
    enroll(control, "Ann", ANN)
    jpeg = control.photo(photo := control.photos("Ann")[0]["photo"])
    control.remove_photo(photo)
    removal = latest(control)
    enroll(control, "Typo", CAT, [1])
    control.undo(latest(control))
    for days, is_kept in ((UNDO_DAYS - 0.1, True), (UNDO_DAYS + 0.1, False)):
        control.engine.expire(time.time() + days * DAY)
        assert (holds(home, jpeg[-100:]), holds(home, b"Typo")) == (is_kept, is_kept)
    with pytest.raises(RecogndError, match="kept for 7 days"):
        control.undo(removal)
