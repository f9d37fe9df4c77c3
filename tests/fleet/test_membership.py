"""Joining and leaving, roles, and databases that are not what they were."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from msgspec.structs import replace

from recognd.fleet import roles
from recognd.fleet.connection import Halted, connect
from recognd.fleet.identity import identity_of
from recognd.fleet.replica import Replica
from recognd.fleet.server import Server
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.protocol.fleet import (
    Fact,
    FleetHistory,
    FleetLeave,
    FleetRejoin,
    FleetReport,
    FleetUnsent,
    Membership,
)
from tests.fleet.devices import Database, Device, new_photo, settle


def backlog(device):
    return device.control.ask(FleetReport()).backlog.changes


def test_a_lone_device_notes_nothing(new_device):
    lone = new_device("lone")
    ann = lone.enroll("Ann")
    lone.visit(ann)
    lone.control.forget("Ann")
    assert backlog(lone) == 0
    assert not lone.holds(ann.id)


def test_devices_that_start_together_make_one_fleet_and_lose_nobody(new_device):
    devices = [new_device(name) for name in ("Ann", "Bob", "Cat")]
    for device in devices:
        device.enroll(device.name)
        device.control.edit(device.name, groups=["staff"])
    own = {key: value for device in devices for key, value in device.contents().items()}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda device: device.sync(), devices))
    settle(*devices)
    assert all(device.contents() == own for device in devices)


def test_copies_of_one_gallery_join_as_one_with_the_more_edited_details(new_device):
    front, back, photo = new_device("front"), new_device("back"), new_photo()
    for device in (front, back):
        device.enroll("Ann", photo, new_photo(), new_id="ann")
    back.control.rename("Ann", "Anne")
    settle(front, back)
    assert [(each["name"], each["photos"]) for each in front.control.people()] == [("Anne", 3)]


@pytest.mark.parametrize("backed_up", ["before joining", "with changes unsent", "in step"])
def test_a_device_restored_from_a_backup_brings_nobody_back(new_device, back, backed_up):
    front = new_device("front")
    if backed_up != "before joining":
        front.sync()
    front.enroll("Ann")
    if backed_up == "in step":
        front.sync()
    backup = shutil.copy(front.gallery.path, front.gallery.path.parent.parent)
    settle(front, back)
    back.control.forget("Ann")
    settle(back, front)
    front.stop()
    shutil.copy(backup, front.gallery.path)
    front.start()
    assert front.names() == ["Ann"]
    settle(front, back)
    assert front.names() == back.names() == []


def test_an_empty_or_wrong_database_stops_the_sync_and_changes_nothing(front, new_device, cluster):
    front.enroll("Ann")
    before, right, other = front.sync().contents(), front.options, Database(cluster)
    front.hang_up()
    front.options = other.admin
    with pytest.raises(Halted, match=r"it is empty.*fleet rejoin"):
        front.sync()
    assert not other.query("SELECT 1 FROM pg_namespace WHERE nspname = 'recognd'")
    stranger = new_device("stranger", other.admin)
    stranger.enroll("Zed")
    stranger.sync()
    with pytest.raises(Halted, match="another fleet"):
        front.sync()
    assert front.contents() == before
    assert stranger.sync().names() == ["Zed"]
    front.options = right
    assert front.sync().contents() == before


def test_a_restored_database_is_noticed_however_far_it_goes_on_and_mended_by_rejoining(
    front, back, database
):
    _, bob, bobby, _ = (front.enroll(name) for name in ("Ann", "Bob", "Bobby", "Cat"))
    settle(front, back)
    dump = database.dump()
    front.control.forget("Ann")
    front.merge(bobby, bob)
    front.control.rename("Cat", "Cathy")
    visit = front.visit(front.enroll("Dan"))
    before = front.sync().contents()
    database.restore(dump)

    for number in range(20):  # it knows of nothing after the backup, so it goes on
        back.enroll(f"Guest {number}")
    back.sync()
    with pytest.raises(Halted, match="restored from a backup"):
        front.sync()
    assert front.contents() == before

    front.control.ask(FleetRejoin())
    settle(front, back)
    assert front.contents() == back.contents()
    assert back.names()[:4] == ["Bob", "Cathy", "Dan", "Guest 0"]
    assert [row.visit for row in back.server.history(FleetHistory()).visits] == [visit]


def test_a_device_in_no_fleet_cannot_rejoin_one(tmp_path):
    alone = Device(tmp_path, None)
    with pytest.raises(RecogndError, match="has not joined a fleet"):
        alone.ask(FleetRejoin())
    assert Replica(alone.gallery).membership is None
    alone.stop()


def test_a_newer_format_is_left_alone(front, database):
    database.query("CREATE OR REPLACE FUNCTION recognd.stored_format() RETURNS integer RETURN 99")
    front.hang_up()
    with pytest.raises(Halted, match=r"format 99.*upgrade recognd"):
        front.sync()


def test_leaving_keeps_the_people(front):
    front.enroll("Ann")
    front.sync().control.ask(FleetLeave())
    front.visit(front.enroll("Bob"))
    assert front.names() == ["Ann", "Bob"]
    unsent = front.control.ask(FleetUnsent())
    assert (unsent.membership, unsent.backlog.changes, unsent.backlog.visits) == (None, 0, 0)


def test_a_read_only_door_follows_and_uploads_but_changes_nothing(front, new_device, database):
    gate, photo = new_device("gate", database.grant("gate", read_only=True)), new_photo()
    gate.enroll("Own")
    for device in (front, gate):
        ann = device.enroll("Ann", photo, new_id="ann")
    gate.enroll("Ann")
    front.control.rename("Ann", "Anne")
    settle(front, gate)
    assert [(p["name"], p["photos"]) for p in gate.control.people()] == [("Anne", 2), ("Own", 1)]
    assert (front.names(), backlog(gate)) == (["Anne"], 3)

    before = gate.contents()
    for change in (lambda: gate.enroll("Eve"), lambda: gate.control.forget("Anne")):
        with pytest.raises(RecogndError, match="read-only"):
            change()
    assert gate.contents() == before
    with pytest.raises(Unavailable, match="permission denied"):
        gate.server.push(
            Membership("any"), identity_of(gate.settings), [Fact(ann.id, "forgotten", True, [])]
        )

    gate.visit(ann)
    assert [row.device for row in gate.sync().server.history(FleetHistory()).visits] == ["gate"]
    front.control.forget("Anne")
    settle(front, gate)
    assert gate.names() == ["Own"]

    database.grant("gate")
    gate.hang_up()
    settle(gate, front)
    assert front.names() == ["Own"]


def test_a_role_cannot_touch_the_tables_and_a_revoked_one_is_shut_out(front, new_device, database):
    options = database.grant("stolen")
    stolen = new_device("stolen", options).sync()
    for statement in ("SELECT * FROM recognd.photos", "SELECT recognd.forget('ann', 'me')"):
        with connect(options) as own, pytest.raises(psycopg.errors.InsufficientPrivilege):
            own.execute(f"SET search_path = recognd; {statement}")
    for statement in roles.revoke("stolen"):
        database.query(statement)
    with pytest.raises(Unavailable):
        stolen.server.devices()
    with pytest.raises(Unavailable, match="authentication failed"):
        Server(options)
    access = {device.device: device.access for device in front.server.devices().devices}
    assert access == {"front": "read-write", "stolen": "revoked"}


def test_other_roles_and_odd_names_are_refused(database):
    with pytest.raises(psycopg.errors.DuplicateObject):
        database.grant("admin")
    with pytest.raises(psycopg.Error, match="no device has been granted"):
        database.query(roles.revoke("admin")[0])
    with pytest.raises(RecogndError, match="a role's name"):
        roles.revoke('x"; --')


def test_a_role_that_owns_its_database_needs_nothing_but_the_url(new_device, cluster):
    database = Database(cluster)
    database.query("CREATE ROLE plain LOGIN PASSWORD 'secret'")
    url = cluster.url("plain:secret", database.name)
    device = new_device("door", replace(database.admin, url=url))
    device.enroll("Ann")
    with pytest.raises(Unavailable, match=r"permission denied.*fleet upgrade"):
        device.sync()
    database.query(f"ALTER DATABASE {database.name} OWNER TO plain")
    device.sync()
    assert database.query("SELECT value FROM recognd.facts WHERE key = 'name'") == [("Ann",)]
