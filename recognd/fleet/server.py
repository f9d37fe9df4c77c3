"""The server's functions, with the protocol's types. Each call is one query."""

import math
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Self, TypeVar

import msgspec

from recognd.fleet import schema
from recognd.fleet.connection import Halted, NoSchema, connect, explained, foreign
from recognd.fleet.identity import Identity
from recognd.fleet.news import News
from recognd.history.store import parse_place, place_of
from recognd.protocol import fleet
from recognd.protocol.attendance import Attendance, AttendancePage, Attended
from recognd.protocol.errors import RecogndError, Unavailable
from recognd.protocol.fleet import Membership
from recognd.protocol.paging import pages
from recognd.protocol.requests import MAX_PAGE
from recognd.settings import Fleet

T = TypeVar("T")


class Standing(msgspec.Struct):
    fleet: str
    mark: str
    read_only: bool
    last_visit: int


class Server:
    """One connection. After `Unavailable`, make another."""

    def __init__(self, options: Fleet) -> None:
        self._options, self._connection = options, connect(options)
        self._news: News | None = None

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, statement: str) -> None:
        with explained():
            self._connection.execute(statement.encode())

    def prepare(self, *, may_create: bool) -> None:
        """Create or migrate the schema if need be, and listen for changes."""
        found = self._stored_format()
        if found > schema.FORMAT:
            raise Halted(
                f"the database has format {found}, and this recognd reads up to {schema.FORMAT}; "
                "upgrade recognd"
            )
        if not (found or may_create):
            raise foreign("it is empty, though this device has joined a fleet")
        if found < schema.FORMAT:
            try:
                self.run(schema.script())
            except Unavailable as error:
                advice = "an administrator can set the database up with `recognd fleet upgrade`"
                raise Unavailable(f"{error}; {advice}") from None
        with explained():
            self._news = self._news or News(self._connection, self._options)

    def has_news(self) -> bool:
        """Whether anyone has pushed since the last call. It does not wait for that."""
        with explained():
            return bool(self._news and self._news.has_come())

    def check_in(self, device: Identity, unsent: fleet.Unsent) -> Standing:
        report = {"version": version("recognd"), "backlog": unsent.backlog, "days": unsent.days}
        report["cameras"] = unsent.cameras
        caller = _caller(unsent.membership, device)
        return self._call(Standing, "check_in", caller, _json(report))

    def push(self, membership: Membership, device: Identity, facts: Sequence[fleet.Fact]) -> str:
        """Return the server's new mark."""
        return self._text("push", _caller(membership, device), _json(facts))

    def pull(self, membership: Membership, wanted: Sequence[str]) -> fleet.News:
        most = str(fleet.PEOPLE_AT_ONCE)
        return self._call(fleet.News, "pull", _caller(membership), most, _json(wanted))

    def upload(self, membership: Membership, device: Identity, upload: fleet.Upload) -> bool:
        """Return whether the server still has all that was uploaded before."""
        return self._call(bool, "upload", _caller(membership, device), _json(upload))

    def devices(self) -> fleet.DeviceList:
        return fleet.DeviceList(self._call(list[fleet.Device], "list_devices"))

    def history(self, query: fleet.FleetHistory) -> fleet.FleetHistoryPage:
        after = parse_place(query.after) if query.after else None
        if "\0" in f"{query.device}{query.camera}" or (after and not math.isfinite(after[0])):
            return fleet.FleetHistoryPage([], None)  # no row has those, and PostgreSQL refuses them
        extras = {"after": after, "limit": query.limit + 1}
        fields = _json(msgspec.structs.asdict(query) | extras)
        rows = self._call(list[tuple[int, fleet.FleetVisit]], "history", fields)
        visits = [visit for _, visit in rows[: query.limit]]
        following = place_of(visits[-1].start, rows[-2][0]) if len(rows) > query.limit else None
        return fleet.FleetHistoryPage(visits, following)

    def history_pages(self, query: fleet.FleetHistory) -> Iterator[list[fleet.FleetVisit]]:
        return (page.visits for page in pages(self.history, query))

    def attendance(self, query: Attendance) -> AttendancePage:
        """A visit that 0.2.0 uploaded is taken to be in this device's time zone."""
        days = str(query.first_day()), str(query.last_day()), str(time.localtime().tm_gmtoff)
        rows, kept = self._call(tuple[list[Attended], int], "attendance", *days)
        return query.reply(rows, None, kept)

    def visits_of(self, person: str) -> list[fleet.FleetVisit]:
        query = fleet.FleetHistory(person=person, limit=MAX_PAGE)
        return [visit for page in self.history_pages(query) for visit in page]

    def _stored_format(self) -> int:
        try:
            return int(self._text("stored_format"))
        except NoSchema:
            return 0

    def _call(self, reply: type[T], function: str, *arguments: str) -> T:
        try:
            return msgspec.json.decode(self._text(function, *arguments), type=reply)
        except msgspec.DecodeError as error:
            raise RecogndError(f"the database holds what recognd never writes: {error}") from None

    def _text(self, function: str, *arguments: str) -> str:
        query = f"SELECT recognd.{function}({', '.join(['%s'] * len(arguments))})::text"
        with explained():
            [(text,)] = self._connection.execute(query.encode(), arguments)
        return str(text)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _caller(membership: Membership | None, device: Identity | None = None) -> str:
    fields = msgspec.structs.asdict(membership) if membership else {}
    return _json(fields | (device._asdict() if device else {}) | {"format": schema.FORMAT})
