"""The gallery: people, their photos, and cached templates, in one SQLite file."""

import difflib
import json
import logging
import os
import sqlite3
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from recognd.gallery.schema import connect, initialise
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name, name_key
from recognd.protocol.person import Person
from recognd.system.files import private_dir, replacing

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Photo:
    digest: str
    jpeg: bytes
    geometry: list[float]
    impostor: bool = False


class Template(NamedTuple):
    fingerprint: str
    vector: bytes


Templates = Mapping[str, Template]
"""One photo's templates, by extractor."""

_PHOTO_IS_SOUND = "checksum = crc32(geometry, jpeg)"


class Damaged(RecogndError):
    def __init__(self, path: Path, detail: str) -> None:
        super().__init__(f"{path} is damaged ({detail}) and has been left as it is")


class Gallery:
    """One thread at a time may use a gallery. Each change is on disk when its method returns."""

    def __init__(self, path: Path, *, writable: bool = True) -> None:
        """Only the holder of the gallery's lock opens it `writable`, which creates it if absent."""
        self.path, self.writable = path, writable
        with self._explained():
            if writable and not os.path.lexists(path):
                _create(path)
            if path.stat().st_size == 0:  # which SQLite would take for a new database
                raise Damaged(path, "the file is empty")
            self._database = connect(path, writable)

    def close(self) -> None:
        self._database.close()

    def everyone(self) -> list[Person]:
        return [Person(*row) for row in self._query("SELECT id, name FROM people")]

    def people(self) -> list[tuple[Person, int]]:
        """Return everyone, by name, with their number of photos."""
        rows = self._query(
            "SELECT id, name, (SELECT count(*) FROM photos WHERE person = people.id"
            " AND NOT impostor) FROM people ORDER BY name_key"
        )
        return [(Person(id_, name), photos) for id_, name, photos in rows]

    def find(self, name: str) -> Person | None:
        return self._person("name_key = ?", name_key(name))

    def with_id(self, person_id: str) -> Person | None:
        return self._person("id = ?", person_id)

    def require(self, name: str) -> Person:
        """Return the person with a name, or else with that id."""
        if person := self.find(name) or self.with_id(name.strip()):
            return person
        names = dict(self._query("SELECT name_key, name FROM people"))
        nearest = difflib.get_close_matches(name_key(name), names, 1)
        hint = f"; did you mean {names[nearest[0]]!r}?" if nearest else ""
        raise RecogndError(f"nobody is called {name!r}{hint}", Code.NOT_FOUND)

    def owner_of(self, digest: str) -> Person | None:
        return self._person(
            "id IN (SELECT person FROM photos WHERE digest = ? AND NOT impostor)", digest
        )

    def photos(self, person: Person) -> list[tuple[int, bool, float]]:
        """Return each photo's id, whether it shows an impostor, and when it was added."""
        rows = self._query(
            "SELECT id, impostor, added FROM photos WHERE person = ? ORDER BY id", person.id
        )
        return [(photo, bool(impostor), added) for photo, impostor, added in rows]

    def digests(self, person: Person) -> dict[str, bool]:
        """Map the digests of a person's photos to whether they show an impostor."""
        return dict(self._query("SELECT digest, impostor FROM photos WHERE person = ?", person.id))

    def photo(self, photo_id: int) -> tuple[Person, Photo]:
        for person_id, name, digest, jpeg, geometry, impostor, sound in self._query(
            f"SELECT person, name, digest, jpeg, geometry, impostor, {_PHOTO_IS_SOUND}"
            " FROM photos JOIN people ON people.id = person WHERE photos.id = ?",
            photo_id,
        ):
            if not sound:
                raise Damaged(self.path, f"photo {photo_id} fails its checksum")
            photo = Photo(digest, jpeg, json.loads(geometry), bool(impostor))
            return Person(person_id, name), photo
        raise RecogndError(f"there is no photo {photo_id}", Code.NOT_FOUND)

    def add(
        self, name: str, photos: Sequence[tuple[Photo, Templates]], new_id: str | None = None
    ) -> tuple[Person, int]:
        """Store photos, and their person if need be. Return how many were not there already.

        A photo that is there as an impostor can become the person's own, and the other way round.
        """
        person = self.find(name) or Person(new_id or uuid.uuid4().hex, clean_name(name))
        added = 0
        with self._change() as database:
            database.execute(
                "INSERT INTO people VALUES (?, ?, ?) ON CONFLICT (name_key) DO NOTHING",
                (*person, name_key(name)),
            )
            for photo, templates in photos:
                facts = (photo.digest, photo.impostor, time.time(), json.dumps(photo.geometry))
                added += database.execute(
                    "INSERT INTO photos VALUES (NULL, ?1, ?2, ?3, ?4, crc32(?5, ?6), ?5, ?6)"
                    " ON CONFLICT (person, digest) DO UPDATE SET impostor = ?3"
                    " WHERE impostor != ?3",
                    (person.id, *facts, photo.jpeg),
                ).rowcount
                for (photo_id,) in self._query(
                    "SELECT id FROM photos WHERE person = ? AND digest = ? AND jpeg = ?",
                    person.id,
                    photo.digest,
                    photo.jpeg,
                ):
                    _insert_templates(database, photo_id, templates)
        return person, added

    def rename(self, person: Person, name: str) -> Person:
        if (other := self.find(name)) and other.id != person.id:
            raise RecogndError(f"there is already someone called {other.name!r}", Code.NAME_TAKEN)
        renamed = Person(person.id, clean_name(name))
        with self._change() as database:
            database.execute(
                "UPDATE people SET name = ?, name_key = ? WHERE id = ?",
                (renamed.name, name_key(name), person.id),
            )
        return renamed

    def remove_person(self, person: Person) -> list[Person]:
        """Return the others who had this person's photos as an impostor's, and have lost them."""
        copies = (
            "impostor AND person != ?1"
            " AND digest IN (SELECT digest FROM photos WHERE person = ?1 AND NOT impostor)"
        )
        with self._erasure() as database:
            others = self._query(
                "SELECT id, name FROM people"
                f" WHERE id IN (SELECT person FROM photos WHERE {copies})",
                person.id,
            )
            database.execute(f"DELETE FROM photos WHERE {copies}", (person.id,))
            database.execute("DELETE FROM people WHERE id = ?", (person.id,))
        return [Person(*row) for row in others]

    def remove_photo(self, photo_id: int) -> None:
        with self._erasure() as database:
            database.execute("DELETE FROM photos WHERE id = ?", (photo_id,))

    def scrub(self) -> None:
        """Rewrite the file if anything has been removed since it was last rewritten.

        Deleting zeroes a row, but not the copies that earlier page splits have left.
        """
        if not self._query("SELECT 1 FROM erasures"):
            return
        try:
            self._query("VACUUM")
            with self._change() as database:
                database.execute("DELETE FROM erasures")
        except RecogndError as error:
            problem = "removed, but traces may stay in the file until it can be rewritten"
            raise RecogndError(f"{problem}: {error}") from None

    def revision(self) -> int:
        """Return a number that changes when another program writes to the file."""
        return int(self._query("PRAGMA data_version")[0][0])

    def has_templates(self, extractor: str) -> bool:
        return bool(self._query("SELECT 1 FROM templates WHERE extractor = ? LIMIT 1", extractor))

    def photos_lacking(self, extractor: str, fingerprint: str) -> list[int]:
        rows = self._query(
            "SELECT id FROM photos WHERE NOT EXISTS (SELECT 1 FROM templates"
            " WHERE photo = photos.id AND extractor = ? AND fingerprint = ?)",
            extractor,
            fingerprint,
        )
        return [photo for (photo,) in rows]

    def add_templates(self, templates: Mapping[int, Templates]) -> None:
        """Store templates by photo, each in the place of its extractor's earlier one."""
        with self._change() as database:
            for photo_id, vectors in templates.items():
                _insert_templates(database, photo_id, vectors)

    def templates(self, photo_id: int) -> Templates:
        """A damaged template is left out, as if it had never been made."""
        rows = self._query(
            "SELECT extractor, fingerprint, vector FROM templates"
            " WHERE photo = ? AND checksum = crc32(vector)",
            photo_id,
        )
        return {extractor: Template(fingerprint, vector) for extractor, fingerprint, vector in rows}

    def copy_to(self, path: Path, known_as: Path) -> None:
        """Write the people and photos, as they are at one moment, into an empty file."""
        with self._explained(known_as):
            initialise(path)
            self._database.execute("ATTACH ? AS copy", (os.fsencode(path.absolute()),))
            self._database.execute("PRAGMA copy.journal_mode = OFF")
            with self._database:
                for table in ("people", "photos"):
                    self._database.execute(f"INSERT INTO copy.{table} SELECT * FROM main.{table}")
            self._database.execute("DETACH copy")

    def check(self) -> None:
        """Read the whole file, and raise if any of it is damaged."""
        [(verdict,), *_] = self._query("PRAGMA integrity_check(1)")
        if verdict != "ok":
            raise Damaged(self.path, verdict.splitlines()[-1])
        if self._query("PRAGMA foreign_key_check(photos)"):
            raise Damaged(self.path, "a photo belongs to nobody")
        if unsound := self._query(f"SELECT id FROM photos WHERE NOT {_PHOTO_IS_SOUND} LIMIT 1"):
            raise Damaged(self.path, f"photo {unsound[0][0]} fails its checksum")

    def _person(self, condition: str, value: str) -> Person | None:
        rows = self._query(f"SELECT id, name FROM people WHERE {condition}", value)
        return Person(*rows[0]) if rows else None

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._explained():
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._database:
            yield self._database

    @contextmanager
    def _erasure(self) -> Iterator[sqlite3.Connection]:
        with self._change() as database:
            database.execute("INSERT INTO erasures VALUES (?)", (time.time(),))
            yield database

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError) as error:
            reason = " ".join(str(error).split())
            # Plain DatabaseError is "corrupt" or "not a database". The other quotes damaged SQL.
            if type(error) in (sqlite3.DatabaseError, UnicodeDecodeError):
                raise Damaged(self.path, reason) from None
            raise RecogndError(f"{path or self.path}: {reason}") from None


def open_gallery(path: Path) -> Gallery:
    """Open it for writing, having checked the whole file."""
    try:
        gallery = Gallery(path)
        gallery.check()
    except Damaged as error:
        advice = "move it away, then import a backup, or the file itself with --salvage"
        raise RecogndError(f"{error}; {advice}") from None
    try:
        gallery.scrub()  # in case a crash or a full disk got in the way last time
    except RecogndError as error:
        log.warning("%s", error)
    return gallery


def _create(path: Path) -> None:
    """Put a whole gallery in place at once, so that an empty file is always a sign of damage."""
    private_dir(path.parent)
    # One left by a gallery that was moved away would be played back into this one.
    path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
    with replacing(path) as draft:
        initialise(draft)


def _insert_templates(database: sqlite3.Connection, photo: int, templates: Templates) -> None:
    database.executemany(
        "INSERT OR REPLACE INTO templates SELECT id, ?2, ?3, crc32(?4), ?4"
        " FROM photos WHERE id = ?1",
        [(photo, extractor, *template) for extractor, template in templates.items()],
    )
