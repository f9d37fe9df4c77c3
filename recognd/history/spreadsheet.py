"""The history as CSV."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime

from recognd.protocol.fleet import FleetVisit
from recognd.protocol.history import PastVisit

COLUMNS = ("visit", "camera", "verdict", "name", "person", "start", "duration")
HEADING = ",".join(COLUMNS) + "\r\n"
FLEET_HEADING = ",".join((*COLUMNS, "device")) + "\r\n"


def csv_lines(visits: Iterable[PastVisit]) -> str:
    text = io.StringIO()
    # All text is quoted, since some spreadsheets also split at semicolons.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(
        (
            visit.visit,
            visit.camera,
            visit.verdict,
            _as_text(visit.name or ""),
            visit.person,
            datetime.fromtimestamp(visit.start).astimezone().isoformat(timespec="seconds"),
            visit.duration,
            *([_as_text(visit.device)] if isinstance(visit, FleetVisit) else []),
        )
        for visit in visits
    )
    return text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet takes what does not begin with a letter for a formula, a number or a date."""
    return name if not name or name[0].isalpha() else f"'{name}"
