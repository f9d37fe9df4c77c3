"""What comes of changes that were made apart."""

from dataclasses import replace
from datetime import date

import pytest

from recognd.fleet.identity import identity_of
from recognd.gallery.store import Photo
from recognd.protocol.errors import RecogndError
from recognd.protocol.faces import Restore
from recognd.protocol.fleet import PHOTOS_AT_ONCE, FleetReport, FleetUnsent
from tests.fleet.devices import GEOMETRY, new_photo, settle


def clashes(device):
    found = device.control.ask(FleetReport()).clashes
    return [(clash.over, *sorted([clash.first.name, clash.second.name])) for clash in found]


def test_the_change_that_reaches_the_server_last_stands_field_by_field(front, back):
    front.enroll("Ann")
    settle(front, back)
    back.control.edit("Ann", external_id="made first", groups=["staff"])
    front.control.edit("Ann", external_id="made last", valid_until=date(2099, 1, 1))
    settle(front, back)
    [ann] = front.control.people()
    assert (ann["external_id"], ann["groups"]) == ("made first", ["staff"])
    assert ann["valid_until"] == "2099-01-01"
    assert back.control.people() == [ann]


def test_a_change_that_is_sent_again_does_not_undo_a_later_one(front, back):
    front.enroll("Ann")
    settle(front, back)
    front.control.rename("Ann", "Anne")
    unsent = front.control.ask(FleetUnsent())
    front.server.push(
        unsent.membership, identity_of(front.settings), unsent.facts
    )  # and the bridge dies
    back.sync().control.rename("Anne", "Annie")
    settle(back, front)
    assert front.names() == back.names() == ["Annie"]


def test_names_can_be_swapped_and_reused_while_offline(front, back):
    ann, bob, _ = (front.enroll(name) for name in ("Ann", "Bob", "Cat"))
    settle(front, back)
    for old, new in (("Ann", "x"), ("Bob", "Ann"), ("x", "Bob")):
        front.control.rename(old, new)
    front.control.forget("Cat")
    front.enroll("Cat")
    settle(front, back)
    assert back.names() == ["Ann", "Bob", "Cat"]
    assert (back.gallery.find("Ann").id, back.gallery.find("Bob").id) == (bob.id, ann.id)


@pytest.mark.parametrize("name", ["Éva", "Robert'); DROP TABLE people; -- %s \\", "İ" * 200])
def test_two_people_with_one_name_stay_apart(front, back, name):
    first, second = front.enroll(name), back.enroll(name)
    settle(front, back)
    assert front.contents() == back.contents()
    assert {*back.gallery.called(name)} == {first, second}


def test_a_shared_name_or_external_id_is_reported_until_it_is_mended(front, back):
    for device, name in ((front, "Ann"), (back, "ANN")):
        device.enroll(name)
    settle(front, back)
    assert clashes(front) == [("name", "ANN", "Ann")]
    for device, person in zip((front, back), front.gallery.everyone(), strict=True):
        device.control.edit(person.id, external_id="7")
    settle(front, back)
    assert clashes(front) == [("external_id", "ANN", "Ann")]
    front.control.edit(person.id, external_id="8")
    settle(front, back)
    assert clashes(back) == []


@pytest.mark.parametrize("forgotten", ["Ann", "Annie"])
@pytest.mark.parametrize("first", [0, 1])
def test_forgetting_either_of_a_merged_pair_forgets_both(front, back, database, forgotten, first):
    photo = new_photo()
    ann, annie = front.enroll("Ann"), front.enroll("Annie", photo)
    settle(front, back)
    front.merge(annie, ann)
    back.control.forget(forgotten)
    [front, back][first].sync()
    settle(front, back)
    assert front.names() == back.names() == []
    assert not any(place.holds(photo.jpeg[-40:]) for place in (front, back, database))


def test_forgetting_reaches_back_through_merges_that_were_never_sent(front, back):
    ann = front.enroll("Ann")
    settle(front, back)
    front.merge(front.merge(ann, front.enroll("Anne")), front.enroll("Annie"))
    front.control.forget("Annie")
    settle(front, back)
    assert back.names() == []


def test_opposite_merges_leave_one_person_with_every_photo(front, back):
    ann, annie = front.enroll("Ann"), front.enroll("Annie")
    settle(front, back)
    front.merge(annie, ann)
    back.enroll("Annie")
    back.merge(ann, annie)
    settle(front, back)
    assert front.contents() == back.contents()
    assert [(each["name"], each["photos"]) for each in back.control.people()] == [("Ann", 3)]


def test_forgetting_wins_and_leaves_only_an_id(front, back, database):
    known, unsent = new_photo(), new_photo()
    ann, _ = front.enroll("Annabel", known), front.enroll("Bob")
    front.enroll("Bob", replace(known, impostor=True))
    settle(front, back)
    back.enroll("Annabel", unsent)
    back.enroll("Bob", replace(unsent, impostor=True))
    back.control.edit("Annabel", external_id="badge-4711", groups=["night shift"])
    back.control.rename("Annabel", "Annabelle")
    visit = back.visit(ann)
    front.control.forget("Annabel")
    assert not front.holds("Annabel")
    settle(front, back)
    assert front.names() == back.names() == ["Bob"]
    pieces = ["Annabel", "annabel", "badge-4711", "night shift", visit]
    pieces += [piece for photo in (known, unsent) for piece in (photo.jpeg[-40:], photo.digest)]
    assert not [each for each in pieces for place in (front, back, database) if place.holds(each)]
    assert database.holds(ann.id)
    with pytest.raises(RecogndError, match="has since been forgotten"):
        back.ask(Restore(ann.id, "Annabel", [], revive=True))


def test_forgetting_overtakes_a_backlog_in_both_directions(front, back):
    front.enroll("Ann")
    settle(front, back)
    for number in range(150):
        front.enroll(f"Guest {number}")
    front.step()
    front.step()
    front.control.forget("Ann")
    front.step()
    back.server.run("SELECT")
    back.step()
    assert back.names() == []
    assert front.control.ask(FleetReport()).backlog.changes > 100


def test_a_person_with_more_photos_than_fit_in_a_message_arrives_whole(front, back):
    front.enroll("Ann", *(new_photo(impostor=n > 70) for n in range(6 * PHOTOS_AT_ONCE)))
    settle(front, back)
    assert back.contents() == front.contents()


def test_a_photo_that_is_no_jpeg_is_left_out_and_holds_nothing_up(front, back):
    front.enroll("Ann", new_photo(), Photo("bad", b"not a picture", GEOMETRY))
    front.enroll("Bob", Photo("worse", b"", GEOMETRY))
    settle(front, back)
    assert [(each["name"], each["photos"]) for each in back.control.people()] == [
        ("Ann", 1),
        ("Bob", 0),
    ]
