"""Who was in on which day."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from msgspec import Struct

from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.history import Moment
from recognd.protocol.names import name_key
from recognd.protocol.requests import Label, Request
from recognd.protocol.zones import zone_called


class Attended(Struct):
    """One person's day. A visit counts for the day on which it began, at its own device."""

    day: date
    person: str
    first: float
    last: float
    visits: int
    utc_offsets: tuple[int, int]
    """Seconds, where and when they were `first` and `last` seen."""
    name: str | None = None
    external_id: str | None = None
    groups: tuple[str, ...] = ()


class AttendancePage(Struct):
    days: list[Attended]
    next: str | None
    kept_days: int | None
    """Not nil if the history keeps only so many, and more were asked for."""


class Attendance(Request[AttendancePage]):
    """The whole days on which `since` and the moment before `until` fall."""

    since: Moment | None = None
    until: Moment | None = None
    group: Label | None = None
    zone: Label | None = None
    """In which those two are read. By default the device's."""
    after: Label | None = None

    def first_day(self) -> date:
        first = date.min if self.since is None else self._day(self.since)
        try:
            return max(first, date.fromisoformat(self.after)) if self.after else first
        except ValueError:
            raise RecogndError(
                "bad request: `after` is a reply's `next`", Code.BAD_REQUEST
            ) from None

    def last_day(self) -> date:
        return date.max if self.until is None else self._day(self.until - 0.001)

    def reply(self, rows: Iterable[Attended], following: date | None, kept: int) -> AttendancePage:
        """Join the rows of those who have been merged, and leave out other groups."""
        group, days = self.group and name_key(self.group), dict[tuple[date, str], Attended]()
        for row in sorted(rows, key=lambda row: row.first):
            if not group or any(name_key(each) == group for each in row.groups):
                _join(days.setdefault((row.day, row.person), row), row)
        listed = sorted(
            days.values(), key=lambda row: (row.day, (row.name or "").lower(), row.person)
        )
        is_cut = self.since is not None and self._day(self.since) <= date.today() - timedelta(kept)
        return AttendancePage(
            listed, str(following) if following else None, kept if is_cut else None
        )

    def _day(self, moment: float) -> date:
        within_reach = min(max(moment, 0), 1e11)
        return datetime.fromtimestamp(within_reach, zone_called(self.zone)).date()


def _join(earlier: Attended, later: Attended) -> None:
    if later is not earlier:
        earlier.visits += later.visits
        if later.last > earlier.last:
            earlier.last, earlier.utc_offsets = (
                later.last,
                (earlier.utc_offsets[0], later.utc_offsets[1]),
            )
