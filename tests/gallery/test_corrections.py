"""Changes to the gallery reach a running daemon at once, and recent visits can be corrected."""

import pytest

from recognd.demo.clip import Appearance
from recognd.protocol.errors import RecogndError
from tests.gallery.helpers import counts, enroll, named, one_line, present, query, sample
from tests.support import ANN, BOB, STRANGER, wait_for


def start_with(home, person, loop=True):
    home.configure(home.film([Appearance(person, 1, 0, 2, 320, 320)], 2, loop=loop))
    listener = home.listen()
    home.start()
    listener.until("heartbeat")
    return listener


def test_a_person_forgotten_mid_visit_loses_the_name_at_once_and_leaves_no_bytes(home):
    listener = start_with(home, ANN)
    wait_for(lambda: present(home) == [None])
    for number in range(1, 6):  # in turns, so that they share the file's pages
        ann = enroll(home.control, "Annabel Quist", ANN, [number])
        enroll(home.control, "Bob", BOB, [number])
    assert present(home) == ["Annabel Quist"]
    home.control.rename("Annabel Quist", "Annabel Zorn")
    assert present(home) == ["Annabel Zorn"]
    rows = query(
        home,
        "SELECT digest, geometry, substr(jpeg, 700), floats FROM photos JOIN crops USING (id)"
        " JOIN templates ON photo = photos.id JOIN vectors ON vectors.id = vector"
        " JOIN people ON number = person WHERE people.id = ?",
        ann["person"],
    )
    values = [v if isinstance(v, bytes) else v.encode() for row in rows for v in row]
    pieces = {value[at : at + 24] for value in values for at in range(0, len(value) - 24, 200)}
    pieces = {piece for piece in pieces if len(set(piece)) > 8}
    pieces |= {b"Annabel", b"annabel", ann["person"].encode()}

    def traces():
        files = [path.read_bytes() for path in home.state_dir.rglob("*") if path.is_file()]
        return [piece for piece in pieces if any(piece in file for file in files)]

    assert len(traces()) > 0.9 * len(pieces)

    home.control.forget("Annabel Zorn")

    assert present(home) == [None]
    assert not traces()
    listener.until("gallery", action="forgotten", person=ann["person"])
    assert [e for e in listener.seen if e["type"] == "identity"][-1]["name"] is None
    assert "Annabel" not in str(listener.until("heartbeat")) + str(home.control.visitors())
    assert named(home.control, BOB) == "Bob"


def test_a_recent_visitor_is_enrolled_and_goes_from_memory_when_forgotten(home):
    start_with(home, ANN, loop=False).until("departure")
    [visit] = home.json("visitors")
    assert (visit["name"], visit["present"]) == (None, False)
    assert home.control.visitor_photo(visit["visit"]).startswith(b"\xff\xd8")
    assert "given no name" in one_line(home.run("reject", visit["visit"], status=1))

    assert "enrolled as Ann" in home.run("enroll", "Ann", "--visit", visit["visit"]).stdout
    assert named(home.control, ANN) == "Ann"
    with pytest.raises(RecogndError, match="from that visit alone"):
        home.control.reject_visit(visit["visit"])
    home.control.rename("Ann", "Anne")
    assert [visit["name"] for visit in home.control.visitors()] == ["Anne"]

    home.control.forget("Anne")
    assert not home.control.visitors()
    with pytest.raises(RecogndError, match="no recent visit"):
        home.control.visitor_photo(visit["visit"])


def test_a_rejected_face_stops_matching_while_the_real_person_is_still_named(home):
    start_with(home, STRANGER)
    # Photos of the stranger among Ann's make the stranger match her, whatever the models.
    enroll(home.control, "Ann", ANN, [1, 2, 3])
    for number in (1, 2, 3):
        home.control.enroll("Ann", sample(STRANGER, number), force=True)
    wait_for(lambda: present(home) == ["Ann"])
    assert named(home.control, STRANGER) == "Ann"
    [visit] = home.control.visitors()

    assert "no longer be taken for Ann" in home.run("reject", visit["visit"]).stdout

    assert present(home) == [None]
    assert (named(home.control, STRANGER), named(home.control, ANN)) == (None, "Ann")
    query(home, "DELETE FROM templates")
    home.control.reload()
    assert (named(home.control, STRANGER), named(home.control, ANN)) == (None, "Ann")
    assert counts(home.control) == {"Ann": 6}

    for photo in home.control.photos("Ann"):
        if photo["impostor"]:
            home.control.remove_photo(photo["photo"])
    assert present(home) == ["Ann"]


def test_a_user_can_change_their_mind_about_a_visit(home):
    start_with(home, ANN, loop=False).until("departure")
    enroll(home.control, "Ann", ANN)
    enroll(home.control, "Bob", BOB)
    visit = home.control.visitors()[0]["visit"]

    def impostors(name):
        return sum(photo["impostor"] for photo in home.control.photos(name))

    rejected = home.control.reject_visit(visit, "Ann")["added"]
    assert impostors("Ann") == rejected > 0
    assert home.control.enroll_visit(visit, "Ann")["added"] == rejected
    assert (impostors("Ann"), named(home.control, ANN)) == (0, "Ann")

    home.control.reject_visit(visit, "Bob")
    home.control.forget("Ann")
    assert impostors("Bob") == 0  # they were pictures of Ann
