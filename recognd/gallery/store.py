"""The gallery: people, their photos, and cached templates, in one SQLite file."""

import difflib
import json
import logging
import sqlite3
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from recognd.gallery.file import PHOTO_IS_SOUND, Damaged, GalleryFile
from recognd.protocol.attributes import Attributes
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name, name_key
from recognd.protocol.person import Person
from recognd.system import clock
from recognd.system.sqlite import rewrite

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

_PERSON = "people.id, name, external_id, groups"
_THEIRS = "person = (SELECT number FROM people WHERE people.id = ?1)"
_WITH_DIGEST = "photos JOIN crops USING (id) WHERE bucket = substr(?1, 1, 5) AND digest = ?1"


class Gallery(GalleryFile):
    def everyone(self) -> list[Person]:
        return self._people("true")

    def people(self, after: str = "", limit: int | None = None) -> list[tuple[Person, int]]:
        """Return people by name, from the one after a name, with their number of photos."""
        rows = self._query(
            f"SELECT {_PERSON}, (SELECT count(*) FROM photos WHERE person = number"
            " AND NOT impostor) FROM people WHERE name_key > ? ORDER BY name_key LIMIT ?",
            after and name_key(after),
            limit or -1,
        )
        return [(_person_of(*person), photos) for *person, photos in rows]

    def find(self, name: str) -> Person | None:
        return self._person("name_key = ?", name_key(name))

    def with_id(self, person_id: str) -> Person | None:
        return self._person("id = ?", person_id)

    def require(self, name: str | None = None, person_id: str | None = None) -> Person:
        """Return the person with an id; failing one, with a name, or else with that as their id."""
        if person_id is not None:
            if person := self.with_id(person_id):
                return person
            raise RecogndError("that person is not enrolled, or no longer", Code.NOT_FOUND)
        if name is None:
            raise RecogndError("bad request: give a name or a person's id", Code.BAD_REQUEST)
        if person := self.find(name) or self.with_id(name.strip()):
            return person
        names = dict(self._query("SELECT name_key, name FROM people"))
        nearest = difflib.get_close_matches(name_key(name), names, 1)
        hint = f"; did you mean {names[nearest[0]]!r}?" if nearest else ""
        raise RecogndError(f"nobody is called {name!r}{hint}", Code.NOT_FOUND)

    def owner_of(self, digest: str) -> Person | None:
        return self._person(
            f"number IN (SELECT person FROM {_WITH_DIGEST} AND NOT impostor)", digest
        )

    def attributes(self, person: Person) -> Attributes:
        [(last_day,)] = self._query("SELECT valid_until FROM people WHERE id = ?", person.id)
        return Attributes(
            person.external_id, person.groups, last_day and date.fromisoformat(last_day)
        )

    def last_days(self) -> dict[str, date]:
        """Return them by id, for those who have one."""
        rows = self._query("SELECT id, valid_until FROM people WHERE valid_until NOTNULL")
        return {person_id: date.fromisoformat(day) for person_id, day in rows}

    def expired(self, now: float) -> set[str]:
        """Return the ids of those who must not be matched.

        Expiry is noted in the file, so that a clock which goes back revives nobody. While the
        clock is not set, any last day may have passed.
        """
        today = date.fromtimestamp(now).isoformat()
        rows = self._query(
            "SELECT id, expired FROM people"
            " WHERE valid_until NOTNULL AND (expired OR valid_until < ? OR NOT ?)",
            today,
            clock.is_set(now),
        )
        if self.writable and clock.is_set(now) and not all(noted for _, noted in rows):
            try:
                with self._change() as database:
                    database.execute("UPDATE people SET expired = 1 WHERE valid_until < ?", [today])
            except RecogndError as error:
                log.debug("an expiry will have to be noted later: %s", error)
        return {person_id for person_id, _ in rows}

    def photos(self, person: Person) -> list[tuple[int, bool, float]]:
        """Return each photo's id, whether it shows an impostor, and when it was added."""
        rows = self._query(
            f"SELECT id, impostor, added FROM photos WHERE {_THEIRS} ORDER BY id", person.id
        )
        return [(photo, bool(impostor), added) for photo, impostor, added in rows]

    def digests(self, person: Person) -> dict[str, bool]:
        """Map the digests of a person's photos to whether they show an impostor."""
        return {digest: impostor for digest, (_, impostor) in self._by_digest(person).items()}

    def photos_with(self, person: Person, digests: Iterable[str]) -> list[int]:
        stored = self._by_digest(person)
        return [stored[digest][0] for digest in stored.keys() & digests]

    def photo(self, photo_id: int) -> tuple[Person, Photo]:
        for *person, digest, jpeg, geometry, impostor, sound in self._query(
            f"SELECT {_PERSON}, digest, jpeg, geometry, impostor, {PHOTO_IS_SOUND} FROM photos"
            " JOIN crops USING (id) JOIN people ON number = person WHERE photos.id = ?",
            photo_id,
        ):
            if not sound:
                raise Damaged(self.path, f"photo {photo_id} fails its checksum")
            return _person_of(*person), Photo(digest, jpeg, json.loads(geometry), bool(impostor))
        raise RecogndError(f"there is no photo {photo_id}", Code.NOT_FOUND)

    def add(
        self,
        name: str,
        photos: Sequence[tuple[Photo, Templates]],
        new_id: str | None = None,
        attributes: Attributes | None = None,
    ) -> tuple[Person, int]:
        """Store photos, and their person if need be. Return how many were not there already.

        A photo that is there as an impostor can become the person's own, and the other way round.
        """
        person = self.find(name) or Person(new_id or uuid.uuid4().hex, clean_name(name))
        added, now = 0, time.time()
        with self._change() as database:
            database.execute(
                "INSERT INTO people (id, name, name_key) VALUES (?, ?, ?)"
                " ON CONFLICT (name_key) DO NOTHING",
                (person.id, person.name, name_key(name)),
            )
            if attributes:
                person = _set_attributes(database, person, attributes)
            for photo, templates in photos:
                if same := self._query(
                    f"SELECT id FROM {_WITH_DIGEST} AND {_THEIRS.replace('?1', '?2')}",
                    photo.digest,
                    person.id,
                ):
                    added += database.execute(
                        "UPDATE photos SET impostor = ?2, added = ?3"
                        " WHERE id = ?1 AND impostor != ?2",
                        (*same[0], photo.impostor, now),
                    ).rowcount
                else:
                    _put_templates(database, _insert_photo(database, person, photo, now), templates)
                    added += 1
        return person, added

    def rename(self, person: Person, name: str) -> Person:
        if (other := self.find(name)) and other.id != person.id:
            raise RecogndError(f"there is already someone called {other.name!r}", Code.NAME_TAKEN)
        renamed = person._replace(name=clean_name(name))
        with self._change() as database:
            database.execute(
                "UPDATE people SET name = ?, name_key = ? WHERE id = ?",
                (renamed.name, name_key(name), person.id),
            )
        return renamed

    def edit(self, person: Person, attributes: Attributes, *, renew: bool = False) -> Person:
        """With `renew`, whether they have expired is decided afresh."""
        if attributes.external_id != person.external_id and (
            other := self._person("external_id = ?", attributes.external_id)
        ):
            problem = f"{other.name} already has the external id {other.external_id!r}"
            raise RecogndError(problem, Code.EXTERNAL_ID_TAKEN, other=other.name)
        with self._change() as database:
            database.execute("UPDATE people SET expired = 0 WHERE id = ? AND ?", (person.id, renew))
            return _set_attributes(database, person, attributes)

    def merge(self, source: Person, target: Person, attributes: Attributes) -> Person:
        """Give `target` the other's photos. One that either has as their own is no impostor's."""
        moving, staying = self._by_digest(source), self._by_digest(target)
        with self._change() as database:
            for digest in moving.keys() & staying.keys():
                spare, _ = staying[digest] if staying[digest][1] else moving[digest]
                database.execute("DELETE FROM photos WHERE id = ?", (spare,))
            database.execute(
                "UPDATE photos SET person = (SELECT number FROM people WHERE id = ?2)"
                f" WHERE {_THEIRS}",
                (source.id, target.id),
            )
            _remove(database, source, merged_into=target.id)
            return _set_attributes(database, target, attributes)

    def remove_person(self, person: Person) -> list[Person]:
        """Return the others who had this person's photos as an impostor's, and have lost them."""
        copies = f"SELECT id FROM {_WITH_DIGEST} AND impostor"
        others: set[Person] = set()
        with self._change() as database:
            for digest, impostor in self.digests(person).items():
                if not impostor:
                    owners = f"number IN (SELECT person FROM photos WHERE id IN ({copies}))"
                    others.update(self._people(owners, digest))
                    database.execute(f"DELETE FROM photos WHERE id IN ({copies})", (digest,))
            database.execute(f"DELETE FROM photos WHERE {_THEIRS}", (person.id,))
            _remove(database, person)
        return list(others)

    def remove_photos(self, photo_ids: Iterable[int]) -> None:
        with self._change() as database:
            database.executemany("DELETE FROM photos WHERE id = ?", zip(photo_ids))

    def removals(self) -> list[tuple[str, str | None]]:
        """Return who has gone since `clear_removals`, in order, with whom they were merged into."""
        return self._query("SELECT person, merged_into FROM removals ORDER BY rowid")

    def clear_removals(self) -> None:
        with self._change() as database:
            database.execute("DELETE FROM removals")

    def photos_lacking(self, extractor: str, fingerprint: str) -> list[int]:
        rows = self._query(
            "SELECT id FROM photos WHERE NOT EXISTS (SELECT 1 FROM templates"
            " WHERE photo = photos.id AND extractor = ? AND fingerprint = ?)",
            extractor,
            fingerprint,
        )
        return [photo for (photo,) in rows]

    def has_templates(self, extractor: str) -> bool:
        return bool(self._query("SELECT 1 FROM templates WHERE extractor = ? LIMIT 1", extractor))

    def add_templates(self, templates: Mapping[int, Templates]) -> None:
        """Store templates by photo, each in the place of its extractor's earlier one."""
        with self._change() as database:
            for photo_id, vectors in templates.items():
                if self._query("SELECT 1 FROM photos WHERE id = ?", photo_id):
                    _put_templates(database, photo_id, vectors)

    def templates(self, photo_id: int) -> Templates:
        """A damaged template is left out, as if it had never been made."""
        rows = self._query(
            "SELECT extractor, fingerprint, floats FROM templates JOIN vectors ON id = vector"
            " WHERE photo = ? AND checksum = crc32(floats)",
            photo_id,
        )
        return {extractor: Template(fingerprint, vector) for extractor, fingerprint, vector in rows}

    def _by_digest(self, person: Person) -> dict[str, tuple[int, bool]]:
        rows = self._query(
            f"SELECT digest, id, impostor FROM photos JOIN crops USING (id) WHERE {_THEIRS}",
            person.id,
        )
        return {digest: (photo, bool(impostor)) for digest, photo, impostor in rows}

    def _people(self, condition: str, *values: object) -> list[Person]:
        rows = self._query(f"SELECT {_PERSON} FROM people WHERE {condition}", *values)
        return [_person_of(*row) for row in rows]

    def _person(self, condition: str, value: object) -> Person | None:
        return next(iter(self._people(condition, value)), None)


def open_gallery(path: Path) -> Gallery:
    """Open it for writing, having checked the whole file."""
    try:
        gallery = Gallery(path)
    except Damaged as error:
        advice = "move it away, then import a backup, or the file itself with --salvage"
        raise RecogndError(f"{error}; {advice}") from None
    try:
        gallery.compact()
    except RecogndError as error:
        log.warning("the gallery is larger than it need be: %s", error)
    return gallery


def _person_of(person_id: str, name: str, external_id: str | None, groups: Any) -> Person:
    return Person(person_id, name, external_id, tuple(json.loads(groups)))


def _set_attributes(database: sqlite3.Connection, person: Person, new: Attributes) -> Person:
    groups = json.dumps(new.groups, ensure_ascii=False)
    database.execute(
        "UPDATE people SET external_id = ?, groups = ?, valid_until = ? WHERE id = ?",
        (new.external_id, groups, new.valid_until and new.valid_until.isoformat(), person.id),
    )
    return person._replace(external_id=new.external_id, groups=new.groups)


def _remove(database: sqlite3.Connection, person: Person, merged_into: str | None = None) -> None:
    database.execute("DELETE FROM people WHERE id = ?", (person.id,))
    database.execute("INSERT INTO removals VALUES (?, ?)", (person.id, merged_into))
    rewrite(database, "people")


def _insert_photo(database: sqlite3.Connection, person: Person, photo: Photo, now: float) -> int:
    geometry = json.dumps(photo.geometry)
    photo_id = database.execute(
        "INSERT INTO photos SELECT NULL, number, substr(?, 1, 5), ?, ?, crc32(?, ?)"
        " FROM people WHERE id = ?",
        (photo.digest, photo.impostor, now, geometry, photo.jpeg, person.id),
    ).lastrowid
    assert photo_id is not None
    database.execute(
        "INSERT INTO crops VALUES (?, ?, ?, ?)", (photo_id, photo.digest, geometry, photo.jpeg)
    )
    return photo_id


def _put_templates(database: sqlite3.Connection, photo: int, templates: Templates) -> None:
    for extractor, (fingerprint, floats) in templates.items():
        key = (photo, extractor)
        database.execute("DELETE FROM templates WHERE photo = ? AND extractor = ?", key)
        vector = database.execute("INSERT INTO vectors VALUES (NULL, ?)", (floats,)).lastrowid
        database.execute(
            "INSERT INTO templates VALUES (?, ?, ?, crc32(?), ?)",
            (*key, fingerprint, floats, vector),
        )
