"""Times as people type them, and names as spreadsheets read them."""

import csv
from datetime import date, datetime

import pytest

from recognd.cli.times import parse_day, parse_moment
from recognd.protocol.events import Verdict
from recognd.protocol.history import PastVisit
from recognd.reports.spreadsheet import VISITS

WEDNESDAY = datetime(2027, 1, 13, 15, 30)


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "now": "2027-01-13 15:30",
        " Yesterday ": "2027-01-12",
        "mon": "2027-01-11",
        "Wednesday": "2027-01-13",
        "2h": "2027-01-13 13:30",
        "1h30m": "2027-01-13 14:00",
        "3 days ago": "2027-01-10 15:30",
        "90 mins": "2027-01-13 14:00",
        "9:05": "2027-01-13 09:05",
        "12am": "2027-01-13",
        "yesterday 6:15 pm": "2027-01-12 18:15",
        "2027/1/2": "2027-01-02",
        "2027-01-02 14:30": "2027-01-02 14:30",
        "2027-01-02T14:30:15": "2027-01-02 14:30:15",
        "2027-01-02T14:30:00+05:00": "2027-01-02 09:30Z",
        "1800000000": "2027-01-15 08:00Z",
    }.items(),
)
def test_a_time_is_understood(typed, meant):
    assert parse_moment(typed, WEDNESDAY) == datetime.fromisoformat(meant).timestamp()


def test_a_day_runs_to_its_end_and_a_last_day_lies_ahead():
    assert parse_moment("yesterday", WEDNESDAY, end=True) == parse_moment("today", WEDNESDAY)
    assert parse_day("monday", WEDNESDAY.date(), ahead=True) == date(2027, 1, 18)


@pytest.mark.parametrize("typed", ["", "soon", "5", "2 months", "25:00", "02/01/2027", "2027-2-30"])
def test_what_is_unclear_is_not_guessed(typed):
    with pytest.raises(ValueError):
        parse_moment(typed, WEDNESDAY)


def test_a_name_stays_text():
    names = ["=1+1", "@SUM(A1)", "+44", "-x", "007", 'Zoë "Z", x;=1', "李雷"]
    text = VISITS.lines(PastVisit("v", "door", Verdict.KNOWN, name, "p", 2e9, 1) for name in names)
    rows = csv.DictReader((VISITS.heading() + text).splitlines())
    assert [row["name"] for row in rows] == [f"'{name}" for name in names[:5]] + names[5:]
