"""Who was in on which day, by this device's history and time zone."""

import math
import time
from datetime import date, datetime, timedelta
from functools import cache

from recognd.engine.core import Engine
from recognd.engine.handlers.history import kept_history
from recognd.engine.routes import Needs, answers
from recognd.protocol.attendance import Attendance, AttendancePage, Attended

ROWS_A_PAGE = 10_000
"""A page ends with the day that passes this."""


@answers(Needs.GALLERY)
def list_attendance(engine: Engine, request: Attendance) -> AttendancePage:
    heir, rows, following = cache(engine.gallery.heir), list[Attended](), None
    begins = _midnight(request.first_day())
    with kept_history(engine) as file:
        while (start := file.next_start(begins)) is not None:
            if (day := date.fromtimestamp(start)) > request.last_day():
                break
            if len(rows) >= ROWS_A_PAGE:
                following = day
                break
            begins = _midnight(day + timedelta(1))
            for person_id, first, last, visits in file.attendance(start, begins):
                if person := heir(person_id):
                    last = max(first, min(round(last, 3), begins - 1))
                    offsets = time.localtime(first).tm_gmtoff, time.localtime(last).tm_gmtoff
                    rows.append(Attended(day, person.id, first, last, visits, offsets, *person[1:]))
    return request.reply(rows, following, engine.history.retention.days)


def _midnight(day: date) -> float:
    return (
        datetime(day.year, day.month, day.day).timestamp()
        if 1 < day.year < 9999
        else math.copysign(math.inf, day.year - 2)
    )
