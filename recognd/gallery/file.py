"""The gallery as a file: creating, checking, copying and compacting it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recognd.gallery import schema
from recognd.protocol.errors import RecogndError
from recognd.system.files import Markers, private_dir, replacing
from recognd.system.sqlite import is_damage, rewrite

PHOTO_IS_SOUND = "checksum = crc32(geometry, jpeg)"
NOT_FORGOTTEN = "NOT is_forgotten(people.id)"
IN_USE = {
    "crops": "SELECT id FROM photos",
    "vectors": "SELECT vector FROM templates",
    "details": "SELECT id FROM steps",
}
"""The other rows of these tables have been zeroed."""
MOST_WASTE = 1 / 3


class Damaged(RecogndError):
    def __init__(self, path: Path, detail: str) -> None:
        super().__init__(f"{path} is damaged ({detail}) and has been left as it is")


class GalleryFile:
    """One thread at a time may use it. Each change is on disk when its method returns."""

    def __init__(self, path: Path, *, writable: bool = True) -> None:
        """Only the holder of the gallery's lock opens it `writable`.

        That creates it if it is absent, checks all of it, and migrates it if it is sound.
        """
        self.path, self.writable = path, writable
        self._markers = Markers(path, "forgotten")
        self.unerased = self._markers.read()
        """The ids of those who are forgotten, and still in the file for want of room."""
        with self._explained():
            if writable and not os.path.lexists(path):
                _create(path)
            if path.stat().st_size == 0:  # which SQLite would take for a new database
                raise Damaged(path, "the file is empty")
            self._database = schema.connect(path)
            self._database.create_function("is_forgotten", 1, self.unerased.__contains__)
            if writable:
                self.check()
                schema.upgrade(self._database, path)

    def close(self) -> None:
        self._database.close()

    @property
    def is_changing(self) -> bool:
        return self._database.in_transaction

    def refuse_changes(self) -> None:
        self._query("PRAGMA query_only = ON")

    def revision(self) -> int:
        """Return a number that changes when another program writes to the file."""
        return int(self._query("PRAGMA data_version")[0][0])

    def check(self) -> None:
        """Read the whole file, and raise if any of it is damaged."""
        [(verdict,), *_] = self._query("PRAGMA main.integrity_check(1)")
        if verdict != "ok":
            raise Damaged(self.path, verdict.splitlines()[-1])
        if self._query("SELECT person FROM photos EXCEPT SELECT number FROM people"):
            raise Damaged(self.path, "a photo belongs to nobody")
        if unsound := self._query(
            f"SELECT id FROM photos LEFT JOIN crops USING (id) WHERE NOT {PHOTO_IS_SOUND} LIMIT 1"
        ):
            raise Damaged(self.path, f"photo {unsound[0][0]} fails its checksum")

    def copy_to(self, path: Path, known_as: Path) -> None:
        """Write the people and photos, as they are at one moment, into an empty file."""
        tables = {
            "people": f"(enrolled OR merged_into NOTNULL) AND {NOT_FORGOTTEN}",
            "lineages": "person IN (SELECT number FROM copy.people)",
            "photos": "person IN (SELECT number FROM copy.people) AND removed ISNULL",
            "crops": "id IN (SELECT id FROM copy.photos)",
        }
        with self._explained(known_as):
            schema.initialise(path)
            self._database.execute("ATTACH ? AS copy", (os.fsencode(path.absolute()),))
            self._database.execute("PRAGMA copy.journal_mode = OFF")
            with self._database:
                for table, wanted in tables.items():
                    self._database.execute(
                        f"INSERT INTO copy.{table} SELECT * FROM {table} WHERE {wanted} ORDER BY 1"
                    )
            self._database.execute("DETACH copy")

    def compact(self) -> None:
        """Give back the space of what has been erased or migrated, once there is much of it."""
        for table, in_use in IN_USE.items():
            [(rows, used)] = self._query(
                f"SELECT count(*), (SELECT count(*) FROM ({in_use})) FROM {table}"
            )
            if rows - used > MOST_WASTE * rows:
                with self.change() as database:
                    rewrite(database, table, keep=f"id IN ({in_use})")
        [(free, pages)] = self._query("SELECT * FROM pragma_freelist_count, pragma_page_count")
        if free > MOST_WASTE * pages:
            self._query("VACUUM")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            yield self._database

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def change(self) -> Iterator[sqlite3.Connection]:
        """Within another change, it is part of that one."""
        if self.is_changing:
            yield self._database
            return
        with self._explained(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            reason = " ".join(str(error).split())
            if is_damage(error):
                raise Damaged(self.path, reason) from None
            raise RecogndError(f"{path or self.path}: {reason}") from None


def _create(path: Path) -> None:
    """Put a whole gallery in place at once, so that an empty file is always a sign of damage."""
    private_dir(path.parent)
    # One left by a gallery that was moved away would be played back into this one.
    path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
    with replacing(path) as draft:
        schema.initialise(draft)
