"""The history's file, under a clock that the tests set."""

import sqlite3
import time
from contextlib import closing
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognd.history import store
from recognd.history.keeper import RECENT, Keeper
from recognd.history.pictures import Picture
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.protocol.events import Verdict
from recognd.protocol.history import History, HistorySince, PastVisit
from recognd.settings import Retention
from recognd.system.clock import DAY, SETTLED_AFTER, Reading

NOW = 1_800_000_000.0
YEAR = 365 * DAY


class Device:
    def __init__(self, folder, wall=NOW, **retention):
        self.folder, self.wall, self.steady = folder, wall, 0.0
        self.keeper = Keeper(folder, Retention(**retention), self.clock)

    def clock(self):
        self.steady += 0.001
        return Reading(self.wall, self.steady)

    def wait(self, seconds):
        self.wall, self.steady = self.wall + seconds, self.steady + seconds

    def restart(self, wall):
        self.keeper.close()
        self.wall, self.steady = wall, 0.0
        self.keeper = Keeper(self.folder, self.keeper.retention, self.clock)

    def visit(self, name, person=None, camera="door", start=None, jpeg=None, write=True):
        verdict = Verdict.KNOWN if person else Verdict.STRANGER
        row = PastVisit(name, camera, verdict, None, person, start or self.wall, 1.0)
        self.keeper.record(row, picture=jpeg and (lambda: Picture(jpeg, [])))
        if write:
            self.rows(limit=1)

    def rows(self, **query):
        with self.keeper.file() as file:
            return file.page(History(**query)).visits

    def kept(self, **query):
        while self.keeper.expire():
            pass
        return [row.visit for row in self.rows(**{"limit": 1000} | query)]

    def holds(self, piece):
        return any(piece in path.read_bytes() for path in self.folder.rglob("*") if path.is_file())


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path, pictures=True)


def test_a_visit_and_its_picture_go_after_thirty_days_whether_or_not_the_device_was_on(device):
    device.visit("first", jpeg=b"a face")
    device.wait(10 * DAY)
    device.visit("second")
    device.wait(19.9 * DAY)
    assert (device.kept(), device.holds(b"a face")) == (["first", "second"], True)
    device.wait(0.2 * DAY)
    assert (device.kept(), device.holds(b"a face")) == (["second"], False)
    device.restart(device.wall + 10 * DAY)
    assert device.kept() == []


@pytest.mark.parametrize("wrong", [5.0, NOW - YEAR, NOW + YEAR, NOW + 70 * YEAR])
def test_a_wrong_clock_erases_nothing_and_visits_still_expire(device, wrong):
    device.visit("before")
    device.restart(wrong)
    device.visit("during")
    assert set(device.kept()) == {"before", "during"}
    for wall in (NOW + DAY, wrong, NOW + 60 * DAY, NOW + DAY):
        device.wall = wall
        assert set(device.kept()) == {"before", "during"}
    device.wait(31 * DAY)
    assert device.kept() == []


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_that_is_fast_at_a_start_erases_nothing(device, restarts):
    device.visit("before", jpeg=b"a face")
    device.restart(NOW + 31 * DAY)
    device.visit("during")
    device.kept()
    device.wait(0.9 * SETTLED_AFTER)
    device.kept()
    if restarts:
        device.restart(NOW + SETTLED_AFTER)
    device.wall = NOW + SETTLED_AFTER
    for _ in range(3):
        assert set(device.kept()) == {"before", "during"} and device.holds(b"a face")
        device.wait(SETTLED_AFTER)
    assert restarts or all(abs(row.start - NOW) < SETTLED_AFTER for row in device.rows())
    device.wait(30 * DAY)
    assert device.kept() == []


def test_what_expired_during_a_stop_is_hidden_at_once_and_erased_when_the_clock_has_held(device):
    device.visit("old", jpeg=b"a face")
    device.restart(NOW + 31 * DAY)
    device.visit("new")
    assert device.kept() == ["new"]
    assert device.keeper.picture("old") is None
    device.restart(device.wall + 60)
    assert (device.kept(), device.holds(b"a face")) == (["new"], True)
    device.wait(SETTLED_AFTER)
    assert (device.kept(), device.holds(b"a face")) == (["new"], False)


def test_a_damaged_file_is_not_deleted_on_the_word_of_a_jump(tmp_path):
    device = Device(tmp_path, wall=time.time())
    (damaged := tmp_path / "history.db.damaged").touch()
    device.wall += 31 * DAY
    device.kept()
    assert damaged.exists()
    device.wait(SETTLED_AFTER)
    device.kept()
    assert not damaged.exists()


def test_putting_a_slow_clock_right_is_no_absence(device):
    device.visit("first")
    device.restart(NOW - 40 * DAY)
    device.visit("second")
    device.restart(NOW + DAY)
    assert device.kept() == ["second", "first"]


def test_visits_in_1970_get_their_real_times_once_the_clock_is_set(tmp_path):
    device = Device(tmp_path, wall=20.0)
    device.visit("early")
    device.wait(100)
    device.wall = NOW
    assert device.kept() == ["early"]
    assert device.rows()[0].start == pytest.approx(NOW - 100, abs=0.1)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(1, 4), st.sampled_from("ab"), st.sampled_from([None, "p"]))),
    st.integers(1, 4),
    st.booleans(),
    st.fixed_dictionaries({}, optional={"camera": st.just("a"), "person": st.just("p")}),
)
def test_pages_hold_each_wanted_visit_once(tmp_path_factory, visits, limit, newest_first, wanted):
    device = Device(tmp_path_factory.mktemp("pages"))
    for number, (start, camera, person) in enumerate(visits):
        device.visit(str(number), person, camera, start / 10, write=False)
    found, after = [], None
    with device.keeper.file() as file:
        while not found or after:
            query = History(
                until=0.4, newest_first=newest_first, after=after, limit=limit, **wanted
            )
            found.append(page := file.page(query))
            after = page.next
    expected = sorted(
        (start, number)
        for number, (start, camera, person) in enumerate(visits)
        if start < 4 and wanted.items() <= {"camera": camera, "person": person}.items()
    )[:: -1 if newest_first else 1]
    assert [int(row.visit) for page in found for row in page.visits] == [n for _, n in expected]


def test_a_cursor_gives_what_ended_since_even_if_it_began_earlier_or_the_file_is_new(device):
    def since(cursor, limit=10):
        with device.keeper.file() as file:
            news = file.since(HistorySince(cursor, limit))
        return [row.visit for row in news.visits], news.cursor, news.more

    device.visit("old")
    _, cursor, _ = since(None, limit=0)
    device.visit("short", start=NOW + 5)
    device.visit("long", start=NOW - 5)
    visits, cursor, more = since(cursor, limit=1)
    assert (visits, more) == (["short"], True)
    visits, cursor, more = since(cursor)
    assert (visits, more, since(cursor)) == (["long"], False, ([], cursor, False))
    (device.folder / "history.db").unlink()
    device.visit("afresh")
    assert since(cursor)[0] == ["afresh"]
    with pytest.raises(RecogndError, match="did not come from"):
        since("yesterday")


@pytest.mark.parametrize("is_small", [True, False])
def test_erasing_reaches_every_row_and_leaves_no_bytes(device, monkeypatch, is_small):
    monkeypatch.setattr(store, "QUICK_TO_VACUUM", store.QUICK_TO_VACUUM * is_small)
    device.visit("pictured", "ann-old", jpeg=b"her face")
    for number in range(2400):
        person = ["ann-old", "ann-new", f"other-{number}"][number % 3]
        device.visit(f"{person[0]}-visit-{number * 7919 % 2400}", person, write=False)
    assert len(device.keeper.remove("ann-new")) == 800
    assert (len(device.kept(person="ann-old")), device.holds(b"ann-new")) == (801, False)
    assert device.holds(b"her face")

    device.keeper.remove("ann-old")

    assert len(device.kept()) == 800
    assert not (device.holds(b"ann-") or device.holds(b"her face"))
    assert not (is_small and device.holds(b"a-visit"))


def test_turning_pictures_and_then_the_history_off_erases_them(device):
    device.visit("one", jpeg=b"a face")
    assert device.keeper.picture("one").jpeg == b"a face"
    device.keeper.adopt(Retention())
    device.visit("two", jpeg=b"a face")
    assert (device.kept(), device.holds(b"a face")) == (["one", "two"], False)
    assert not any(row.pictured for row in device.rows())
    device.keeper.adopt(Retention(days=0))
    device.visit("three", write=False)
    device.keeper.expire()
    assert list(device.folder.iterdir()) == []


@pytest.mark.parametrize("at", [0, 4096, 8192])
def test_a_damaged_file_is_set_aside_until_someone_is_forgotten(device, at):
    device.visit("lost", "ann-id")
    device.restart(NOW)
    with (device.folder / "history.db").open("r+b") as file:
        file.seek(at)
        file.write(b"\xff" * 4096)
    device.visit("new")
    assert device.kept() == ["new"]
    assert "damaged" in device.keeper.status().problem
    device.keeper.remove("ann-id")
    assert (device.keeper.status().problem, device.holds(b"ann-id")) == (None, False)


def test_a_newer_file_is_left_as_it_is(device):
    device.visit("one")
    device.restart(NOW)
    with closing(sqlite3.connect(path := device.folder / "history.db")) as database:
        database.execute("PRAGMA user_version = 99")
    content = path.read_bytes()
    with pytest.raises(Unavailable, match="upgrade recognd"):
        device.visit("two")
    assert (path.read_bytes(), device.keeper.status().unwritten) == (content, 1)


@pytest.mark.parametrize("days", [0, 30])
def test_recent_faces_are_bounded_in_number_and_age(tmp_path, days):
    keeper = Keeper(tmp_path, Retention(days=days))
    for number in range(RECENT + 5):
        row = PastVisit(f"v{number}", "door", Verdict.STRANGER, None, None, time.time(), 1.0)
        keeper.record(row, ["a portrait"])
    assert sum(map(keeper.has_face, keeper.recent())) == RECENT
    assert (keeper.faces("v4"), keeper.faces("v5")) == ([], ["a portrait"])
    with patch("time.monotonic", return_value=time.monotonic() + DAY):
        keeper.expire()
    assert keeper.recent() and not any(map(keeper.has_face, keeper.recent()))
    assert bool([*tmp_path.iterdir()]) == bool(days)
