"""Tables as CSV that a spreadsheet reads rightly: times as times, and all else as it is written."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any, NamedTuple

from recognd.protocol.attendance import Attended

BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel does not read a CSV file as UTF-8."""
TIMES = ("start", "time", "first", "last")
MISREAD = re.compile(
    r"true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\W\d]*\d", re.IGNORECASE
)
"""Begins with a letter, and is still no text to a spreadsheet."""


class Table(NamedTuple):
    columns: Sequence[str]
    """Attributes of its rows, but for `zone`, which is that of the row's times."""

    def heading(self) -> str:
        return f"{BYTE_ORDER_MARK}{','.join(self.columns)}\r\n"

    def lines(self, rows: Iterable[Any], zone: tzinfo | None = None) -> str:
        """With no zone, times are in the device's."""
        text = io.StringIO()
        # All text is quoted, since some spreadsheets also split at semicolons.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        for row in rows:
            cells: dict[str, object] = {}
            for column in self.columns:
                if column in TIMES:
                    time = local_time(row, column, zone).isoformat()
                    cells[column] = time[:19]  # with an offset, it would be text
                    cells.setdefault("zone", f"UTC{time[19:]}")
                elif column != "zone":
                    cells[column] = _cell(getattr(row, column))
            writer.writerow(cells[column] for column in self.columns)
        return text.getvalue()


VISITS = Table(
    (
        *("visit", "camera", "verdict", "name", "person", "start", "duration"),
        *("zone", "external_id", "groups", "liveness", "visitor"),
    )
)
FLEET_VISITS = Table((*VISITS.columns[:7], "device", *VISITS.columns[7:]))
CHANGES = Table(
    (
        *("change", "time", "actor", "action", "person", "name", "before", "after"),
        *("via", "summary", "zone"),
    )
)
ATTENDANCE = Table(("day", "external_id", "name", "first", "last", "visits"))


def local_time(row: Any, column: str, zone: tzinfo | None = None) -> datetime:
    """A day's attendance is in the zone where it happened."""
    if isinstance(row, Attended):
        zone = timezone(timedelta(seconds=row.utc_offsets[column == "last"]))
    return datetime.fromtimestamp(int(getattr(row, column)), UTC).astimezone(zone)


def as_text(text: str) -> str:
    """A spreadsheet takes much for a formula, a number or a date, unless it follows a quote."""
    is_id = re.fullmatch(r"[0-9a-f]{12,}", text) and not re.fullmatch(r"\d+(e\d+)?", text)
    is_word = text[:1].isalpha() and not MISREAD.fullmatch(text)
    return text if is_id or is_word or not text else f"'{text}"


def _cell(value: object) -> object:
    match value:
        case str():
            return as_text(value)
        case tuple():
            return as_text(", ".join(value))
        case dict():
            return json.dumps(value, ensure_ascii=False)
        case date():
            return value.isoformat()
    return value
