"""Old copies, restores and clones bring no mistake back."""

import shutil
import time
from dataclasses import replace
from datetime import date

import pytest

from recognd.fleet.connection import Halted
from recognd.fleet.replica import Replica
from recognd.history.pictures import Picture
from recognd.protocol.audit import UNDO_DAYS
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import Verdict
from recognd.protocol.fleet import FleetHistory, FleetRejoin
from recognd.protocol.history import PastVisit
from recognd.protocol.steps import Label
from tests.fleet.devices import new_photo, settle


def uploaded(device):
    return [row.visit for row in device.server.history(FleetHistory()).visits]


def undo_latest(device):
    device.control.undo([*device.control.audit()][-1]["change"])


def rejoin(*devices):
    for device in devices:
        device.ask(FleetRejoin())
        device.sync()


@pytest.mark.parametrize("way", ["an old export", "a stale device", "a stale device, second"])
def test_f1_removals_and_rejections_stand(front, back, new_device, database, way):
    kept, removed, rejected = (new_photo() for _ in range(3))
    ann = front.enroll("Ann", kept, removed, rejected)
    settle(front, back)
    export = front.export()
    front.gallery.remove_photos(front.gallery.photos_with(ann, [removed.digest]))
    front.add(ann, replace(rejected, impostor=True))
    front.control.rename("Ann", "Anne")
    right = front.sync().contents()
    if way == "an old export":
        back = new_device("newcomer")
        back.take_in(export)
    else:
        database.query("DROP SCHEMA recognd CASCADE")
        rejoin(*([back, front] if way == "a stale device" else [front, back]))
    settle(back, front)
    assert front.contents() == back.contents() == right


def test_f2_edits_to_different_fields_both_outlast_a_restore(front, back, database):
    front.enroll("Ann")
    settle(front, back)
    back.control.rename("Ann", "Anne")
    dump = database.dump()
    front.control.edit("Ann", valid_until=date(2099, 1, 1))
    front.sync()
    database.restore(dump)
    rejoin(front, back)
    settle(front, back)
    [ann] = front.control.people()
    assert (ann["name"], ann["valid_until"], back.control.people()) == ("Anne", "2099-01-01", [ann])


@pytest.mark.parametrize("goes_on", [False, True])
def test_f3_visits_that_a_restore_lost_are_sent_again(front, database, goes_on):
    visits = [front.visit(start=1)]
    front.sync()
    dump = database.dump()
    visits.append(front.visit(start=2))
    front.sync()
    database.restore(dump)
    if goes_on:  # on the same connection
        visits.append(front.visit(start=3))
    else:
        front.hang_up()
    assert uploaded(front.sync().sync()) == visits


def test_f4_a_clone_is_refused_until_it_is_said_to_be_a_replacement(front, new_device, tmp_path):
    visit = front.visit(front.enroll("Ann"))
    front.sync()
    shutil.copytree(front.settings.state_dir, tmp_path / "card/front")
    clone = new_device("card/front", days=0)
    with pytest.raises(Halted, match="may be a clone"):
        clone.sync()
    front.hang_up()
    assert uploaded(front.sync()) == [visit]
    rejoin(clone)
    front.hang_up()
    with pytest.raises(Halted, match="another device is called front"):
        front.sync()


def test_f5_a_new_forget_does_not_wait_behind_old_ones(front, new_device, database):
    database.query(
        "INSERT INTO recognd.people (id, forgotten)"
        " SELECT n, true FROM generate_series(1, 20000) AS n;"
        "INSERT INTO recognd.facts SELECT id, 'forgotten', 'true', '{}' FROM recognd.people"
    )
    front.enroll("Ann")
    front.sync()
    newcomer = new_device("newcomer")
    while not newcomer.names():
        newcomer.step()
    front.control.forget("Ann")
    front.step()
    steps = 0
    while newcomer.names():
        steps += newcomer.step() or 1
    assert steps <= 21

    newcomer.sync().enroll("Bob")
    settle(newcomer, front)
    newcomer.ask(FleetRejoin())
    newcomer.step()
    newcomer.control.forget("Bob")
    newcomer.step()
    assert front.sync().names() == [] and Replica(newcomer.gallery).backlog() > 15_000


def test_g2_visits_go_from_the_server_that_it_did_not_know_to_be_the_persons(front, database):
    gina = front.enroll("Gina")
    visit = front.visit(visitor="guest")
    front.sync()
    front.engine.history.relabel({visit: Label(Verdict.STRANGER, gina.id, "guest", None)})
    front.control.forget("Gina")
    front.sync()
    assert not any(place.holds(visit) for place in (front, database))


def test_g2_a_device_that_never_had_the_face_keeps_no_strangers(front, new_device, database):
    back = new_device("back", pictures=True).sync()
    row = PastVisit("v", "door", Verdict.STRANGER, None, None, time.time(), 1, "her-id")
    back.engine.history.record(row, picture=lambda: Picture(b"her face", []))
    front.enroll("Bob")
    settle(front, back)
    front.control.forget("Bob")
    settle(front, back)
    assert back.holds("her face")

    front.enroll("Ann")
    front.sync().control.forget("Ann")
    settle(front, back)
    assert not (back.holds("her face") or database.holds("her-id"))
    assert [(row["visitor"], row["pictured"]) for row in back.control.history()] == [(None, False)]


def test_g3_a_read_only_device_forgets_whom_only_it_has(front, new_device, database):
    gate = new_device("gate", database.grant("gate", read_only=True))
    visit = gate.visit(gate.enroll("Own"))
    front.enroll("Ann")
    settle(front, gate)
    with pytest.raises(RecogndError, match="read-only"):
        gate.control.forget("Ann")
    gate.control.forget("Own")
    assert gate.sync().names() == ["Ann"] and not gate.holds("Own")
    assert not database.holds(visit)


@pytest.mark.parametrize("forgotten", ["Ann", "Annie"])
def test_forgetting_one_of_a_merge_that_was_undone_offline_spares_the_other(front, back, forgotten):
    ann, annie = front.enroll("Ann"), front.enroll("Annie")
    front.merge(annie, ann)
    settle(front, back)
    undo_latest(front)
    front.control.forget(forgotten)
    settle(front, back)
    assert front.names() == back.names() == list({"Ann", "Annie"} - {forgotten})


def test_another_devices_change_is_put_down_to_it_and_can_be_undone_here(front, back):
    ann = front.enroll("Ann", new_photo(), photo := new_photo())
    settle(front, back)
    before = back.contents()
    front.gallery.remove_photos(front.gallery.photos_with(ann, [photo.digest]))
    settle(front, back)
    assert [(c["actor"], c["via"]) for c in back.control.audit()] == [("front", "device")] * 2
    undo_latest(back)
    settle(back, front)
    assert front.contents() == back.contents() == before


def test_an_import_that_was_undone_removes_nobody_from_a_fleet(front, new_device):
    front.enroll("Ann")
    lone = new_device("lone")
    lone.take_in(front.sync().export())
    undo_latest(lone)
    settle(lone, front)
    assert lone.names() == front.names() == ["Ann"]


def test_the_server_forgets_whoever_has_stayed_removed(front, back, database):
    front.enroll("Typo")
    settle(front, back)
    undo_latest(front)
    settle(front, back)
    database.query(f"UPDATE recognd.facts SET changed = now() - interval '{UNDO_DAYS + 1} days'")
    back.hang_up()
    settle(back, front)
    assert not any(place.holds("Typo") for place in (front, back, database))


def test_a_removal_stands_against_the_same_picture_enrolled_apart(front, back):
    ann, photo = front.enroll("Ann"), new_photo()
    settle(front, back)
    for device in (front, back):
        device.add(ann, photo)
    undo_latest(front)
    settle(front, back)
    assert [person["photos"] for each in (front, back) for person in each.control.people()] == [
        1,
        1,
    ]
    back.add(ann, photo)
    settle(back, front)
    assert front.control.people()[0]["photos"] == 2


def test_visits_go_with_a_person_whom_an_older_copy_of_the_gallery_lacks(front, back, tmp_path):
    copy = shutil.copy(front.gallery.path, tmp_path)
    visit = front.visit(front.enroll("Ann"))
    settle(front, back)
    back.control.forget("Ann")
    front.stop()
    shutil.copy(copy, front.gallery.path)
    front.start()
    settle(back, front)
    assert not front.holds(visit)
