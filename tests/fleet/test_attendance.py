"""Who was in on which day: across midnight, a change of the clocks, and two time zones."""

import csv
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from recognd.engine.handlers import attendance
from recognd.protocol.attendance import Attendance
from recognd.protocol.paging import pages
from recognd.reports.spreadsheet import ATTENDANCE
from tests.fleet.devices import Device, settle
from tests.gallery.helpers import one_line

BERLIN, TOKYO = "Europe/Berlin", "Asia/Tokyo"


@pytest.fixture
def move_to(monkeypatch):
    def move_to(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move_to
    monkeypatch.undo()
    time.tzset()


def at(text, zone=BERLIN, fold=0):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone), fold=fold).timestamp()


def table(days):
    rows = csv.reader(ATTENDANCE.lines(days).splitlines())
    return [(day, name, first[11:], last[11:], int(n)) for day, _, name, first, last, n in rows]


def test_across_midnight_and_both_changes_of_the_clocks(front, move_to, monkeypatch):
    move_to(BERLIN)
    ann, annie, bob = (front.enroll(name) for name in ("Ann", "Annie", "Bob"))
    for person, start in (
        (ann, at("2026-03-28 23:59:59")),
        (ann, at("2026-03-29 00:00:00")),
        (annie, at("2026-03-29 23:30:00")),  # of a day of 23 hours
        (bob, at("2026-03-30 00:30:00")),
        (bob, at("2026-10-25 02:45:00")),
        (bob, at("2026-10-25 02:15:00", fold=1)),  # which is later
        (None, at("2026-10-26 12:00:00")),
        (ann, at("2026-10-25 23:30:00")),  # of a day of 25
    ):
        front.visit(person, start=start)
    front.merge(annie, ann)
    front.control.edit("Bob", groups=["Night"])
    expected = [
        ("2026-03-28", "Ann", "23:59:59", "23:59:59", 1),
        ("2026-03-29", "Ann", "00:00:00", "23:30:01", 2),
        ("2026-03-30", "Bob", "00:30:00", "00:30:01", 1),
        ("2026-10-25", "Ann", "23:30:00", "23:30:01", 1),
        ("2026-10-25", "Bob", "02:45:00", "02:15:01", 2),
    ]
    monkeypatch.setattr(attendance, "ROWS_A_PAGE", 1)
    for ask in (front.ask, front.sync().server.attendance):

        def listed(ask=ask, **query):
            return table(day for page in pages(ask, Attendance(**query)) for day in page.days)

        assert listed() == expected
        assert listed(since=at("2026-03-29"), until=at("2026-03-30")) == expected[1:2]
        assert listed(group="night") == [expected[2], expected[4]]


def test_a_visit_counts_for_the_day_at_its_own_device(front, back, move_to):
    ann, bob = front.enroll("Ann"), front.enroll("Bob")
    settle(front, back)
    move_to(TOKYO)
    back.visit(bob, start=at("2027-01-05 07:00", TOKYO))  # the evening before, in Berlin
    back.visit(ann, start=at("2027-01-05 01:00", TOKYO))
    back.sync()
    move_to(BERLIN)
    front.visit(ann, start=at("2027-01-05 22:00"))  # the next morning, in Tokyo
    tuesday = Attendance(since=at("2027-01-05"), until=at("2027-01-06"))
    assert table(front.sync().server.attendance(tuesday).days) == [
        ("2027-01-05", "Ann", "01:00:00", "22:00:01", 2),
        ("2027-01-05", "Bob", "07:00:00", "07:00:01", 1),
    ]


def test_the_command_says_when_more_is_asked_for_than_is_kept(home):
    device = Device(home.state_dir, None)
    device.visit(device.enroll("=Ann"))
    device.control.edit("=Ann", external_id="007")
    device.stop()
    [row] = home.json("attendance", "--since", "today")
    assert (row["external_id"], row["name"], row["visits"]) == ("007", "=Ann", 1)
    assert not home.run("attendance", "--since", "29d").stderr
    result = home.run("attendance", "--since", "45d", "--csv")
    assert "keeps only 30 days" in one_line(result) and '"\'007","\'=Ann"' in result.stdout
    home.configure("[history]\ndays = 0\n")
    assert "no history is kept" in one_line(home.run("attendance", status=1))
