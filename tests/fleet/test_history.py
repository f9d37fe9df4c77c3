"""The whole fleet's visits, and its list of devices."""

from importlib.metadata import version

import msgspec
import pytest

from recognd.fleet import sync
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import Verdict
from recognd.protocol.fleet import Backlog, FleetHistory
from recognd.protocol.history import History
from recognd.protocol.steps import Label
from recognd.settings import Retention
from tests.fleet.devices import settle


def visits(asker, **filters):
    return [row.visit for row in asker.server.history(FleetHistory(**filters)).visits]


def test_a_visit_arrives_whole_with_its_device_and_follows_its_person(front, back):
    ann, annie = front.enroll("Ann"), front.enroll("Annie")
    front.visit(annie)
    settle(front, back)
    back.control.edit("Ann", external_id="7", groups=["staff"])
    back.merge(annie, back.gallery.with_id(ann.id))
    settle(back, front)
    [here], [there] = (
        front.control.ask(History()).visits,
        back.server.history(FleetHistory()).visits,
    )
    assert here.name == "Ann"
    assert msgspec.to_builtins(there) == msgspec.to_builtins(here) | {"device": "front"}


def test_filters_and_pages(front, back):
    ann = front.enroll("Ann")
    made = [
        front.visit(ann, start=100.1),
        back.visit(start=200, visitor="courier"),
        front.visit(start=200, camera="gate"),
        back.visit(ann, start=300),
    ]
    settle(back, front)
    assert visits(front) == made
    assert visits(front, since=200, until=300) == made[1:3]
    assert visits(front, person=ann.id) == [made[0], made[3]]
    assert visits(front, visitor="courier") == [made[1]]
    assert visits(front, camera="gate") == [made[2]]
    assert visits(front, device="back") == [made[1], made[3]]
    assert visits(front, device="nowhere") == visits(front, camera="\0") == []
    for newest_first in (False, True):
        paged, after = [], None
        while not paged or after:
            page = front.server.history(
                FleetHistory(newest_first=newest_first, after=after, limit=1)
            )
            paged, after = paged + [row.visit for row in page.visits], page.next
        assert paged == (made[::-1] if newest_first else made)
    with pytest.raises(RecogndError, match="did not come from"):
        visits(front, after="nonsense")


def test_corrections_follow_and_a_claimed_stranger_is_erased_with_the_person(front, database):
    ann = front.enroll("Ann")
    mistaken, as_stranger = front.visit(ann), front.visit(visitor="courier")
    front.sync()
    front.engine.history.relabel(
        {
            mistaken: Label(Verdict.STRANGER, None, None, 1),
            as_stranger: Label(Verdict.STRANGER, ann.id, "courier", None),
        }
    )
    rows = front.sync().server.history(FleetHistory()).visits
    assert [(row.verdict, row.name, row.person) for row in rows] == [("stranger", None, None)] * 2
    front.control.forget("Ann")
    assert visits(front.sync()) == [mistaken]
    assert not database.holds(as_stranger)


def test_visits_expire_by_their_devices_setting_even_once_it_is_gone(new_device, database):
    brief, lasting = new_device("brief", days=2), new_device("lasting", days=30)
    short, long = brief.visit(start=1), lasting.visit(start=2)  # the devices' clocks do not count
    settle(brief, lasting)
    assert visits(lasting) == [short, long]
    database.query("UPDATE recognd.visits SET expires = expires - interval '49 hours'")
    assert visits(lasting) == [long]
    lasting.hang_up()
    lasting.sync()
    assert not database.holds(short)

    engine = lasting.engine
    engine.settings = msgspec.structs.replace(engine.settings, history=Retention(days=0))
    lasting.sync()
    assert not database.holds(long)


def test_devices_are_listed_with_their_backlog(front, back):
    for number in range(100):
        front.enroll(f"Guest {number}")
    front.visit()
    front.hang_up()
    front.step()
    listed = {device.device: device for device in back.server.devices().devices}
    assert listed["front"].backlog == Backlog(changes=200, visits=1)
    front.sync()
    back.hang_up()
    back.step()
    behind, done = back.server.devices().devices
    assert (behind.behind, done.behind, done.backlog) == (100, 0, Backlog())
    assert done.version == version("recognd")
    assert 0 <= done.silent_for < 30


def test_an_idle_device_asks_the_server_nothing_until_its_check_in(front, database, monkeypatch):
    def latest_query():
        return database.query(
            "SELECT query_start, query FROM pg_stat_activity"
            " WHERE application_name = 'recognd' AND datname = current_database()"
        )

    before = latest_query()
    assert not front.bridge.is_due() and not front.step()
    assert latest_query() == before
    monkeypatch.setattr(sync, "CHECK_IN_SECONDS", 0)
    assert front.bridge.is_due() and not front.step()
    [(started, query)] = latest_query()
    assert started > before[0][0] and "check_in" in query
