"""The gallery as a member of a fleet: joining, leaving, and what it has yet to send."""

import json
import logging
import re
import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from recognd.gallery import outbox
from recognd.gallery.file import Damaged
from recognd.gallery.store import Gallery
from recognd.protocol.changes import Change, Enrolled, Forgotten, Merged, PhotoAdded
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.faces import StoredPhoto
from recognd.protocol.fleet import Clash, Membership, Position
from recognd.protocol.people import Who
from recognd.system.sqlite import rewrite

log = logging.getLogger(__name__)

CHANGES_AT_ONCE = 64
MAX_CLASHES = 20


class Replica:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery

    @property
    def membership(self) -> Membership | None:
        with self._gallery.reading() as database:
            return outbox.membership_of(database)

    def join(self, fleet: str, *, read_only: bool) -> Membership:
        old = self.membership or Membership(uuid.uuid4().hex)
        new = replace(old, fleet=old.fleet or fleet, read_only=read_only)
        if read_only and not old.read_only:
            new = replace(new, position=Position())  # news may have been passed over for its own
        if new != old:
            with self._gallery.change() as database:
                if old.fleet is None:
                    for change, photo in self._everything(database):
                        outbox.queue(database, change, photo)
                save(database, new)
        return new

    def rejoin(self) -> None:
        if self.membership is None:
            raise RecogndError("this device has not joined a fleet")
        with self._gallery.change() as database:
            save(database, Membership(uuid.uuid4().hex))

    def leave(self) -> None:
        """The ids of the forgotten stay, for any fleet that it joins later."""
        with self._gallery.change() as database:
            database.execute("DELETE FROM fleet")
            database.execute("DELETE FROM outbox")

    def backlog(self) -> int:
        with self._gallery.reading() as database:
            [(queued,)] = database.execute("SELECT count(*) FROM outbox")
        return int(queued) + len(self._gallery.unerased)

    def unsent(self) -> list[Change]:
        """Return the first changes, in order, except that forgetting goes before all others."""
        sent = self._gallery.unstored_acknowledgements
        if sent:
            with suppress(RecogndError):
                self.acknowledge([], None)
        unerased: list[Change] = [
            Forgotten(person=each, token=uuid.uuid5(uuid.NAMESPACE_OID, each).hex)
            for each in self._gallery.unerased
        ]
        if urgent := [change for change in unerased if change.token not in sent]:
            return urgent[:CHANGES_AT_ONCE]
        first = (
            "SELECT change, photo FROM outbox WHERE token NOT IN (SELECT value FROM json_each(?))"
            f" AND {{}} ORDER BY seq LIMIT {CHANGES_AT_ONCE}"
        )
        with self._gallery.reading() as database:
            tokens = [json.dumps([*sent])]
            rows = database.execute(first.format("kind = 'Forgotten'"), tokens).fetchall()
            rows = rows or database.execute(first.format("true"), tokens).fetchall()
        changes: list[Change] = [msgspec.json.decode(row[0], type=Change) for row in rows]
        for change, (_, photo) in zip(changes, rows, strict=True):
            if isinstance(change, PhotoAdded):
                change.photo = self._photo(photo)
        return changes

    def acknowledge(self, tokens: Sequence[str], mark: str | None) -> None:
        """If this fails they are still not sent again, or a full disk would keep all news out."""
        sent = self._gallery.unstored_acknowledgements
        sent.update(tokens)
        with self._gallery.change() as database:
            database.executemany("DELETE FROM outbox WHERE token = ?", zip(sent))
            if not database.execute("SELECT 1 FROM outbox").fetchone():
                rewrite(database, "outbox")  # it may have named a forgotten person's photo
            if mark and (membership := outbox.membership_of(database)):
                save(database, replace(membership, mark=mark))
        sent.clear()

    def clashes(self) -> list[Clash]:
        gallery, clashes = self._gallery, []
        with gallery.reading() as database:
            numbered = database.execute("SELECT name, id FROM people WHERE name_key GLOB '* (*)'")
            for name, person in numbered.fetchall():
                stem = re.fullmatch(r"(.+) \(\d+\)", name)
                with suppress(RecogndError):  # what is left may be no name
                    if first := stem and gallery.find(stem[1]):
                        clashes.append(Clash("name", Who(first.name, first.id), Who(name, person)))
            for row in database.execute(
                "SELECT one.name, one.id, other.name, other.id FROM people AS one"
                " JOIN people AS other USING (external_id)"
                " WHERE external_id NOTNULL AND one.id < other.id LIMIT ?",
                [MAX_CLASHES],
            ):
                clashes.append(Clash("external_id", Who(*row[:2]), Who(*row[2:])))
        return clashes[:MAX_CLASHES]

    def _everything(self, database: sqlite3.Connection) -> Iterator[tuple[Change, int | None]]:
        gallery = self._gallery
        for person_id, edits in database.execute("SELECT id, edits FROM people ORDER BY number"):
            person = gallery.require(person_id=person_id)
            yield Enrolled(person.name, gallery.attributes(person), edits, person=person_id), None
            for photo, _, added in gallery.photos(person):
                yield PhotoAdded(added, person=person_id), photo
        for person_id, into in database.execute("SELECT person, merged_into FROM departed"):
            yield Merged(into, person=person_id) if into else Forgotten(person=person_id), None

    def _photo(self, photo_id: int) -> StoredPhoto | None:
        try:
            return StoredPhoto(**vars(self._gallery.photo(photo_id)[1]))
        except RecogndError as error:
            if isinstance(error, Damaged):  # which must not hold up the changes behind it
                log.error("a photo is not shared: %s", error)
            elif error.code != Code.NOT_FOUND:
                raise
            return None


def save(database: sqlite3.Connection, membership: Membership) -> None:
    database.execute("REPLACE INTO fleet VALUES (1, ?)", [msgspec.json.encode(membership)])
