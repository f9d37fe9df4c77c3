"""The history's SQLite file: a row a visit.

A row holds no name, and not even a person's id: only a number, which the small table `people`
ties to one. So a rename changes nothing here, and an erasure need rewrite only that table.
"""

import json
import math
import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from recognd.history.ageing import Age
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.events import Liveness, Verdict
from recognd.protocol.fleet import UnsentVisit, Upload
from recognd.protocol.history import History, HistoryPage, HistorySince, NewVisits, PastVisit
from recognd.protocol.steps import Label
from recognd.system.clock import SMALLEST_JUMP, Clock, is_set
from recognd.system.files import digest_of_id, private_file
from recognd.system.sqlite import rewrite

APPLICATION_ID = int.from_bytes(b"rcgh")
MIGRATIONS = [
    """
    CREATE TABLE visits (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,  -- the order of writing
        visit TEXT NOT NULL,
        camera TEXT NOT NULL,
        verdict TEXT NOT NULL,
        person INTEGER,  -- a number in people: whose row it is, even if the verdict gave no name
        start REAL NOT NULL,
        duration REAL NOT NULL,
        visitor TEXT,
        pictured INTEGER NOT NULL,
        liveness TEXT NOT NULL,
        written REAL NOT NULL  -- the history's age at the time
    );
    CREATE INDEX by_id ON visits (visit);
    CREATE INDEX by_start ON visits (start);
    CREATE INDEX by_camera ON visits (camera, start);
    CREATE INDEX by_person ON visits (person, start) WHERE person NOTNULL;
    CREATE INDEX by_visitor ON visits (visitor, start) WHERE visitor NOTNULL;
    CREATE INDEX with_picture ON visits (visitor) WHERE pictured;
    CREATE TABLE people (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE);
    CREATE TABLE history (
        id TEXT NOT NULL,  -- tells this file's cursors from those of an earlier one
        age REAL NOT NULL,
        wall REAL NOT NULL
    );
    CREATE TABLE fleet (joining TEXT NOT NULL);  -- empty on a lone device
    CREATE TABLE unsent (number INTEGER PRIMARY KEY AUTOINCREMENT, seq INTEGER NOT NULL UNIQUE);
    CREATE TRIGGER send_new AFTER INSERT ON visits BEGIN
        INSERT INTO unsent SELECT NULL, new.seq FROM fleet;
    END;
    CREATE TRIGGER send_corrected AFTER UPDATE OF verdict, person, visitor, start ON visits BEGIN
        REPLACE INTO unsent SELECT NULL, new.seq FROM fleet;
    END;
    CREATE TRIGGER send_no_more AFTER DELETE ON visits BEGIN
        DELETE FROM unsent WHERE seq = old.seq;
    END;
    INSERT INTO history VALUES (lower(hex(randomblob(4))), 0, 0);
    """,
    """
    ALTER TABLE visits ADD correction INTEGER;  -- a change in the gallery's journal
    ALTER TABLE visits ADD doubt TEXT;
    ALTER TABLE fleet ADD acknowledged INTEGER NOT NULL DEFAULT 0;  -- a number in unsent
    CREATE TABLE withdrawn (digest TEXT NOT NULL);  -- of visits that the fleet must erase too
    """,
]
"""Script n takes a history from format n to n + 1."""
FORMAT = len(MIGRATIONS)
BATCH = 500
"""Rows that are deleted at a time, so that new ones never wait long."""
QUICK_TO_VACUUM = 4_000_000

_ROWS = (
    "SELECT seq, visit, camera, verdict, (SELECT id FROM people WHERE number = person),"
    " start, duration, visitor, pictured, liveness, correction, doubt FROM visits"
)
_LIST = "(SELECT value FROM json_each(?))"
_NUMBER = "(SELECT number FROM people WHERE id = ?)"


class HistoryFile:
    """One thread at a time may use it. It raises SQLite's own errors.

    A visit's `person` is the one with whom it is erased, even if its verdict gives no name.
    """

    def __init__(self, path: Path | None, clock: Clock) -> None:
        """With no path, it is in memory."""
        self.lifetime = math.inf
        """Seconds for which a visit is shown. It is erased once it is certain to be older."""
        self._path = path
        place = private_file(path) if path else ":memory:"
        self._database = sqlite3.connect(place, timeout=0.5, check_same_thread=False)
        try:
            self._prepare()
            [(self._id, age, wall)] = self._query("SELECT * FROM history")
            self._dated = self._last_seq()
            """The rows up to this one keep their times, whatever the clock does."""
        except BaseException:
            self.close()
            raise
        self.age = Age(age, wall, clock)

    def close(self) -> None:
        self._database.close()

    def checked_count(self) -> int:
        if self._query("PRAGMA integrity_check(1)") != [("ok",)]:
            raise sqlite3.DatabaseError("the history is damaged")
        return int(self._query("SELECT count(*) FROM visits")[0][0])

    def append(self, visits: Sequence[PastVisit]) -> None:
        """Write visits, and how old the history now is."""
        age = self.age
        age.advance()
        with self._database:
            self._query("UPDATE history SET age = ?, wall = ?", age.certain, age.wall)
            self._follow_clock()
            for visit in visits:
                start = visit.start if is_set(visit.start) else round(visit.start + age.leap, 3)
                self._query(
                    "INSERT INTO visits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    *(visit.visit, visit.camera, str(visit.verdict), self._number(visit.person)),
                    *(start, visit.duration, visit.visitor, visit.pictured),
                    *(str(visit.liveness), age.seconds, visit.correction, visit.doubt),
                )
        age.leap = 0
        if age.clock.is_settled:
            self._dated = self._last_seq()

    def page(
        self, query: History, people: Sequence[str] = (), visitors: Sequence[str] = ()
    ) -> HistoryPage:
        """`people` are all the ids of the query's person, and `visitors` those as a stranger."""
        beyond, order = ("<", "DESC") if query.newest_first else (">", "ASC")
        since = -math.inf if query.since is None else query.since
        until = math.inf if query.until is None else query.until
        conditions: dict[str, Sequence[object]] = {}
        if query.after:
            start, seq = parse_place(query.after)
            conditions[f"(start != ? OR seq {beyond} ?)"] = start, seq
            # Into the one range on `start`, by which SQLite then seeks.
            if query.newest_first:
                until = min(until, math.nextafter(start, math.inf))
            else:
                since = max(since, start)
        conditions["start >= ? AND start < ?"] = since, until
        conditions["written >= ?"] = [self._oldest_shown()]
        index = "INDEXED BY by_start"
        if query.camera is not None:
            conditions["camera = ?"], index = [query.camera], "INDEXED BY by_camera"
        if query.person is not None:
            ids = people or [query.person]
            theirs = f"person IN ({', '.join([_NUMBER] * len(ids))})"
            if visitors:
                unclaimed = f"SELECT seq FROM visits WHERE visitor IN {_LIST} AND person ISNULL"
                theirs = f"seq IN (SELECT seq FROM visits WHERE {theirs} UNION {unclaimed})"
            conditions[theirs] = [*ids, json.dumps(visitors)] if visitors else ids
            index = "NOT INDEXED" if visitors else "INDEXED BY by_person"
        if query.visitor is not None:
            conditions["visitor = ?"], index = [query.visitor], "INDEXED BY by_visitor"
        rows = self._query(
            f"{_ROWS} {index} WHERE {' AND '.join(conditions)}"
            f" ORDER BY start {order}, seq {order} LIMIT ?",
            *(value for values in conditions.values() for value in values),
            query.limit + 1,
        )
        visits = [_visit_of(*row) for row in rows[: query.limit]]
        has_more = len(rows) > query.limit
        return HistoryPage(visits, place_of(visits[-1].start, rows[-2][0]) if has_more else None)

    def since(self, query: HistorySince) -> NewVisits:
        latest = self._last_seq()
        if not query.limit:
            return NewVisits([], f"{self._id}_{latest}", more=False)
        file, seq = _parse_cursor(query.cursor) if query.cursor else (self._id, 0)
        seq = seq if file == self._id else 0
        rows = self._query(f"{_ROWS} WHERE seq > ? ORDER BY seq LIMIT ?", seq, query.limit)
        seq = rows[-1][0] if rows else seq
        return NewVisits([_visit_of(*row) for row in rows], f"{self._id}_{seq}", seq < latest)

    def find(self, visit: str) -> PastVisit | None:
        rows = self._query(f"{_ROWS} WHERE visit = ? AND written >= ?", visit, self._oldest_shown())
        return _visit_of(*rows[-1]) if rows else None

    def latest(self, count: int) -> list[PastVisit]:
        rows = self._query(
            f"{_ROWS} WHERE seq IN (SELECT seq FROM visits ORDER BY seq DESC LIMIT ?)"
            " AND written >= ?",
            *(count, self._oldest_shown()),
        )
        return [_visit_of(*row) for row in rows]

    def next_start(self, since: float) -> float | None:
        [(start,)] = self._query("SELECT min(start) FROM visits WHERE start >= ?", since)
        return None if start is None else float(start)

    def attendance(self, since: float, until: float) -> list[tuple[str, float, float, int]]:
        """Return who was named, when they were first and last seen, and in how many visits."""
        return self._query(
            "SELECT (SELECT id FROM people WHERE number = person), min(start),"
            " max(start + duration), count(*) FROM visits INDEXED BY by_start WHERE start >= ?"
            " AND start < ? AND verdict = 'known' AND written >= ? GROUP BY person",
            *(since, until, self._oldest_shown()),
        )

    def cameras(self) -> list[str]:
        rows = self._query(
            """WITH RECURSIVE seen (camera) AS (SELECT min(camera) FROM visits UNION ALL
                SELECT (SELECT min(camera) FROM visits WHERE camera > seen.camera) FROM seen
                WHERE camera NOTNULL) SELECT camera FROM seen WHERE camera NOTNULL"""
        )
        return [camera for (camera,) in rows]

    def of_visitor(self, visitor: str) -> list[PastVisit]:
        """Return a returning stranger's visits, the latest first."""
        rows = self._query(f"{_ROWS} WHERE visitor = ? ORDER BY start DESC", visitor)
        return [_visit_of(*row) for row in rows]

    def pictured_strangers(self, strangers: int, each: int) -> list[tuple[PastVisit, float]]:
        """Return the latest visits of the latest strangers, oldest first, with their ages."""
        self.age.advance()
        theirs = "pictured AND visitor NOTNULL"
        rows = self._query(
            f"""SELECT seq, written FROM (
                SELECT seq, written, row_number() OVER (PARTITION BY visitor ORDER BY seq DESC) AS n
                FROM visits WHERE {theirs} AND visitor IN (
                    SELECT visitor FROM visits WHERE {theirs}
                    GROUP BY visitor ORDER BY max(seq) DESC LIMIT ?)
            ) WHERE n <= ? ORDER BY seq""",
            *(strangers, each),
        )
        return [
            (_visit_of(*self._query(f"{_ROWS} WHERE seq = ?", seq)[0]), self.age.seconds - written)
            for seq, written in rows
        ]

    def relabel(self, labels: Mapping[str, Label]) -> list[str]:
        """Return the visits that have no row."""
        update = "UPDATE visits SET verdict = ?, person = ?, visitor = ?, correction = ?"
        with self._database:
            return [
                visit
                for visit, (verdict, person, *rest) in labels.items()
                if not self._database.execute(
                    f"{update} WHERE visit = ?", (str(verdict), self._number(person), *rest, visit)
                ).rowcount
            ]

    def anonymise_strangers(self) -> list[str]:
        """Return the visits that were nobody's, and had a picture."""
        nobodys = "person ISNULL AND (pictured OR visitor NOTNULL)"
        with self._database:
            pictured = self._query(f"SELECT visit FROM visits WHERE {nobodys} AND pictured")
            self._query(f"UPDATE visits SET pictured = 0, visitor = NULL WHERE {nobodys}")
        return [visit for (visit,) in pictured]

    def people_among(self, ids: Sequence[str]) -> set[str]:
        return {
            id
            for (id,) in self._query(f"SELECT id FROM people WHERE id IN {_LIST}", json.dumps(ids))
        }

    def rows_of(self, person: str) -> list[tuple[int, str]]:
        """Return a batch of a person's rows, with their visits' ids."""
        return self._query(
            f"SELECT seq, visit FROM visits WHERE person = {_NUMBER} LIMIT ?", person, BATCH
        )

    def expired(self) -> list[tuple[int, str]]:
        """Return a batch of rows, with their visits' ids."""
        self.age.advance()
        return self._query(
            "SELECT seq, visit FROM (SELECT * FROM visits ORDER BY seq LIMIT ?) WHERE written < ?",
            *(BATCH, self.age.certain - self.lifetime),
        )

    def withdraw(self, rows: Sequence[tuple[int, str]], *, unsent_only: bool) -> None:
        """Have the fleet erase these, which it may not know to be a forgotten person's."""
        with self._database:
            self._database.executemany(
                "INSERT INTO withdrawn SELECT ? FROM fleet"
                " WHERE NOT ? OR EXISTS (SELECT 1 FROM unsent WHERE seq = ?)",
                [(digest_of_id(visit), unsent_only, seq) for seq, visit in rows],
            )

    def delete(self, rows: Iterable[int]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM visits WHERE seq = ?", zip(rows))

    def drop_person(self, person: str) -> None:
        """Remove the id of someone with no rows left. Stray copies of those then mean nothing."""
        with self._database:
            if not self._database.execute("DELETE FROM people WHERE id = ?", [person]).rowcount:
                return
            rewrite(self._database, "people")
        if self._path and self._path.stat().st_size <= QUICK_TO_VACUUM:
            self._query("VACUUM")

    def drop_pictures(self) -> None:
        with self._database:
            self._query("UPDATE visits SET pictured = 0 WHERE pictured")

    def upload_for(self, joining: str | None, uploaded: float = math.inf) -> None:
        """Have every visit wait to be sent to a fleet, or with None none.

        That is once for each joining, and again if the server has less than it acknowledged.
        """
        if self._query("SELECT (SELECT joining FROM fleet WHERE acknowledged <= ?)", uploaded) != [
            (joining,)
        ]:
            with self._database:
                self._query("DELETE FROM fleet")
                self._query("DELETE FROM unsent")
                self._query("DELETE FROM withdrawn WHERE ? ISNULL", joining)
                self._query("INSERT INTO fleet SELECT ?1, 0 WHERE ?1 NOTNULL", joining)
                self._query("INSERT INTO unsent SELECT NULL, seq FROM fleet, visits")

    def backlog(self) -> int:
        return int(self._query("SELECT count(*) FROM unsent")[0][0])

    def unsent(self) -> Upload:
        """Return a batch of new, corrected or withdrawn visits."""
        self.age.advance()
        [(after,)] = self._query("SELECT coalesce(max(acknowledged), 0) FROM fleet")
        erased = self._query("SELECT digest FROM withdrawn LIMIT ?", BATCH)
        upload = Upload([], [digest for (digest,) in erased], after, after)
        for upload.last, seq, written in self._query(
            "SELECT number, seq, written FROM unsent JOIN visits USING (seq)"
            " ORDER BY number LIMIT ?",
            BATCH,
        ):
            [row] = self._query(f"{_ROWS} WHERE seq = ?", seq)
            visit, age = _visit_of(*row), max(self.age.certain - written, 0)
            upload.visits.append(UnsentVisit(visit, age, time.localtime(visit.start).tm_gmtoff))
        return upload

    def acknowledge(self, last: int, erased: Sequence[str]) -> None:
        with self._database:
            self._query("DELETE FROM unsent WHERE number <= ?", last)
            self._query("UPDATE fleet SET acknowledged = ?", last)
            self._query(f"DELETE FROM withdrawn WHERE digest IN {_LIST}", json.dumps(erased))

    def _oldest_shown(self) -> float:
        self.age.advance()
        return self.age.seconds - self.lifetime

    def _last_seq(self) -> int:
        return int(self._query("SELECT coalesce(max(seq), 0) FROM visits")[0][0])

    def _follow_clock(self) -> None:
        """Mend the rows that were written under a clock which has been corrected since."""
        age = self.age
        if age.leap:
            self._query(
                "UPDATE visits SET start = round(start + ?, 3) WHERE seq > ?", age.leap, self._dated
            )
        if self._query(
            "SELECT 1 FROM visits WHERE seq = ? AND written > ?",
            *(self._last_seq(), age.seconds + SMALLEST_JUMP),
        ):
            self._query("UPDATE visits SET written = ?1 WHERE written > ?1", age.seconds)

    def _prepare(self) -> None:
        # A rollback journal rather than a write-ahead log, which would keep erased rows.
        self._database.executescript(
            "PRAGMA secure_delete = ON; PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY;"
        )
        [(application, version, pages)] = self._query(
            "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_count"
        )
        if application == APPLICATION_ID and version > FORMAT:
            raise sqlite3.NotSupportedError(f"it has format {version}; upgrade recognd")
        if pages and (
            application != APPLICATION_ID or len(self._query("SELECT * FROM history")) != 1
        ):
            raise sqlite3.DatabaseError("it is not a recognd history")
        if version < FORMAT:
            self._database.executescript(
                f"BEGIN; {''.join(MIGRATIONS[version:])} PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT}; COMMIT;"
            )

    def _number(self, person: str | None) -> int | None:
        if person is None:
            return None
        [(number,)] = self._query(f"SELECT {_NUMBER}", person)
        insertion = "INSERT INTO people VALUES (NULL, ?)"
        return number or self._database.execute(insertion, [person]).lastrowid

    def _query(self, statement: str, *values: object) -> list[Any]:
        return self._database.execute(statement, values).fetchall()


def _visit_of(_: int, visit: str, camera: str, verdict: str, person: str, *rest: Any) -> PastVisit:
    start, duration, visitor, pictured, liveness, correction, doubt = rest
    if verdict not in Verdict.__members__.values() or liveness not in list(Liveness):
        raise sqlite3.DatabaseError("a row is garbled")
    return PastVisit(
        *(visit, camera, Verdict(verdict), None, person, start, duration, visitor, bool(pictured)),
        liveness=Liveness(liveness),
        correction=correction,
        doubt=doubt if verdict == Verdict.UNSURE else None,
    )


def label_of(visit: PastVisit) -> Label:
    return Label(visit.verdict, visit.person, visit.visitor, visit.correction)


def _parse_cursor(cursor: str) -> tuple[str, int]:
    head, _, seq = cursor.rpartition("_")
    if not (head and seq.isascii() and seq.isdigit() and len(seq) < 19):
        raise _not_ours(cursor)
    return head, int(seq)


def place_of(start: float, seq: int) -> str:
    return f"{start!r}_{seq}"


def parse_place(after: str) -> tuple[float, int]:
    start, seq = _parse_cursor(after)
    try:
        return float(start), seq
    except ValueError:
        raise _not_ours(after) from None


def _not_ours(cursor: str) -> RecogndError:
    return RecogndError(f"bad request: {cursor!r} did not come from such a reply", Code.BAD_REQUEST)
