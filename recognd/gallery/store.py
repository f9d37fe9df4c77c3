"""The gallery: people, their photos, and cached templates, in one SQLite file."""

import difflib
import json
import logging
import sqlite3
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict

from recognd.gallery import outbox, rows
from recognd.gallery.file import NOT_FORGOTTEN, PHOTO_IS_SOUND, Damaged, GalleryFile
from recognd.gallery.rows import THEIRS, WITH_DIGEST
from recognd.gallery.rows import Photo as Photo
from recognd.protocol.attributes import Attributes
from recognd.protocol.changes import Edited, Enrolled, Forgotten, Merged, PhotoAdded, Renamed
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name, name_key, stem_of
from recognd.protocol.person import Person
from recognd.system import clock

log = logging.getLogger(__name__)


class Template(NamedTuple):
    fingerprint: str
    vector: bytes


Templates = Mapping[str, Template]
"""One photo's templates, by extractor."""

_PERSON = "people.id, name, external_id, groups"


class Gallery(GalleryFile):
    def __init__(self, path: Path, *, writable: bool = True) -> None:
        super().__init__(path, writable=writable)
        self.unstored_acknowledgements: set[str] = set()
        """The tokens of changes that the fleet has, which the outbox could not yet drop."""
        self._corrected: set[str] = set()
        self._clock = clock.WatchedClock()

    @contextmanager
    def change(self) -> Iterator[sqlite3.Connection]:
        """No change overtakes an erasure."""
        self.erase_forgotten()
        with super().change() as database:
            yield database

    def everyone(self) -> list[Person]:
        return self._people("true")

    def people(self, after: str = "", limit: int | None = None) -> list[tuple[Person, int]]:
        """Return people by name, from the one after a name, with their number of photos."""
        found = self._query(
            f"SELECT {_PERSON}, (SELECT count(*) FROM photos WHERE person = number"
            f" AND NOT impostor) FROM people WHERE name_key > ? AND {NOT_FORGOTTEN}"
            " ORDER BY name_key LIMIT ?",
            after and name_key(after),
            limit or -1,
        )
        return [(_person_of(*person), photos) for *person, photos in found]

    def find(self, name: str) -> Person | None:
        return self._person("name_key = ?", name_key(name))

    def free_name(self, name: str) -> str:
        """Return a name that is taken, with the first number after it that makes it free."""
        numbered = (f"{stem_of(name)} ({number})" for number in count(2))
        return next(each for each in numbered if not self.find(each))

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
        names = dict(self._query(f"SELECT name_key, name FROM people WHERE {NOT_FORGOTTEN}"))
        nearest = difflib.get_close_matches(name_key(name), names, 1)
        hint = f"; did you mean {names[nearest[0]]!r}?" if nearest else ""
        raise RecogndError(f"nobody is called {name!r}{hint}", Code.NOT_FOUND)

    def owner_of(self, digest: str) -> Person | None:
        return self._person(
            f"number IN (SELECT person FROM {WITH_DIGEST} AND NOT impostor)", digest
        )

    def attributes(self, person: Person) -> Attributes:
        [(last_day,)] = self._query("SELECT valid_until FROM people WHERE id = ?", person.id)
        return Attributes(
            person.external_id, person.groups, last_day and date.fromisoformat(last_day)
        )

    def last_days(self) -> dict[str, date]:
        """Return them by id, for those who have one."""
        found = self._query("SELECT id, valid_until FROM people WHERE valid_until NOTNULL")
        return {person_id: date.fromisoformat(day) for person_id, day in found}

    def expired(self) -> set[str]:
        """Return the ids of those who must not be matched.

        Expiry by a settled clock is noted in the file, so that one which goes back revives nobody.
        While the clock is not set, any last day may have passed.
        """
        self._clock.advance()
        now = self._clock.now.wall
        today = date.fromtimestamp(now).isoformat()
        found = self._query(
            "SELECT id, expired FROM people"
            " WHERE valid_until NOTNULL AND (expired OR valid_until < ? OR NOT ?)",
            today,
            clock.is_set(now),
        )
        if self.writable and self._clock.is_settled and not all(noted for _, noted in found):
            try:
                with self.change() as database:
                    database.execute("UPDATE people SET expired = 1 WHERE valid_until < ?", [today])
            except RecogndError as error:
                log.debug("an expiry will have to be noted later: %s", error)
        return {person_id for person_id, _ in found}

    def photos(self, person: Person) -> list[tuple[int, bool, float]]:
        """Return each photo's id, whether it shows an impostor, and when it was added."""
        found = self._query(
            f"SELECT id, impostor, added FROM photos WHERE {THEIRS} ORDER BY id", person.id
        )
        return [(photo, bool(impostor), added) for photo, impostor, added in found]

    def digests(self, person: Person) -> dict[str, bool]:
        """Map the digests of a person's photos to whether they show an impostor."""
        return {digest: impostor for digest, (_, impostor) in self._by_digest(person).items()}

    def photos_with(self, person: Person, digests: Iterable[str]) -> list[int]:
        stored = self._by_digest(person)
        return [stored[digest][0] for digest in stored.keys() & digests]

    def photo(self, photo_id: int) -> tuple[Person, Photo]:
        for *person, digest, jpeg, geometry, impostor, sound in self._query(
            f"SELECT {_PERSON}, digest, jpeg, geometry, impostor, {PHOTO_IS_SOUND} FROM photos"
            " JOIN crops USING (id) JOIN people ON number = person"
            f" WHERE photos.id = ? AND {NOT_FORGOTTEN}",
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
        known = self.find(name)
        person = known or Person(new_id or uuid.uuid4().hex, clean_name(name))
        added, now = 0, time.time()
        with self.change() as database:
            if not known:
                outbox.refuse_departed(database, person.id)
                rows.insert_person(database, person.id, person.name)
                outbox.note(database, Enrolled(person.name, person=person.id))
            if attributes:
                person = self._set_attributes(database, person, attributes)
            stored = self._by_digest(person)
            for photo, templates in photos:
                photo_id, impostor = stored.get(photo.digest, (None, None))
                if impostor == photo.impostor:
                    continue
                if photo_id is None:
                    photo_id = rows.insert_photo(database, person.id, photo, now)
                    _put_templates(database, photo_id, templates)
                else:
                    database.execute(
                        "UPDATE photos SET impostor = ?, added = ? WHERE id = ?",
                        (photo.impostor, now, photo_id),
                    )
                outbox.note(database, PhotoAdded(now, person=person.id), photo_id)
                stored[photo.digest] = photo_id, photo.impostor
                added += 1
        return person, added

    def rename(self, person: Person, name: str) -> Person:
        if (other := self.find(name)) and other.id != person.id:
            raise RecogndError(f"there is already someone called {other.name!r}", Code.NAME_TAKEN)
        renamed = person._replace(name=clean_name(name))
        with self.change() as database:
            rows.set_name(database, person.id, renamed.name)
            _note_edit(database, Renamed(renamed.name, person=person.id))
        return renamed

    def edit(self, person: Person, attributes: Attributes, *, renew: bool = False) -> Person:
        """With `renew`, whether they have expired is decided afresh."""
        if attributes.external_id != person.external_id and (
            other := self._person("external_id = ?", attributes.external_id)
        ):
            problem = f"{other.name} already has the external id {other.external_id!r}"
            raise RecogndError(problem, Code.EXTERNAL_ID_TAKEN, other=other.name)
        with self.change() as database:
            database.execute("UPDATE people SET expired = 0 WHERE id = ? AND ?", (person.id, renew))
            return self._set_attributes(database, person, attributes)

    def merge(self, source: Person, target: Person, attributes: Attributes) -> Person:
        """Give `target` the other's photos. One that either has as their own is no impostor's."""
        moving, staying = self._by_digest(source), self._by_digest(target)
        with self.change() as database:
            outbox.note(database, Merged(target.id, person=source.id))
            for digest in moving.keys() & staying.keys():
                spare, _ = staying[digest] if staying[digest][1] else moving[digest]
                rows.delete_photo(database, spare)
            database.execute(
                "UPDATE photos SET person = (SELECT number FROM people WHERE id = ?2)"
                f" WHERE {THEIRS}",
                (source.id, target.id),
            )
            rows.delete_person(database, source.id, merged_into=target.id)
            rows.scrub(database)
            return self._set_attributes(database, target, attributes)

    def require_own_changes(self) -> None:
        with self.reading() as database:
            outbox.writable_membership(database)

    def forget(self, person_id: str) -> None:
        """Take someone out at once, even if the disk has no room to erase them yet."""
        self.unerased.add(person_id)
        try:
            self.erase_forgotten()
        except RecogndError:
            try:
                self._markers.add(person_id)
            except OSError as failure:
                raise RecogndError(
                    f"nothing can be written to {self.path.parent} ({failure.strerror}), so they "
                    "are forgotten only for as long as the daemon keeps running"
                ) from None

    def erase_forgotten(self) -> None:
        if not self.unerased:
            return
        with super().change() as database:
            membership = outbox.membership_of(database)
            for person_id in self.unerased:
                copies = rows.forget(database, person_id)
                self._corrected.update(copy.person for copy in copies)
                if membership and not membership.read_only:
                    outbox.queue(database, Forgotten(person=person_id))
                    for removal in copies:
                        outbox.queue(database, removal)
            rows.scrub(database)
        while self.unerased:
            self._markers.discard(self.unerased.pop())

    def take_corrected(self) -> list[Person]:
        """Return those who had an erased person's photos as an impostor's, and have lost them."""
        corrected, self._corrected = self._corrected, set()
        return list(filter(None, map(self.with_id, corrected)))

    def remove_photos(self, photo_ids: Iterable[int]) -> None:
        with self.change() as database:
            for photo_id in photo_ids:
                for removal in rows.delete_photo(database, photo_id):
                    outbox.note(database, removal)

    def removals(self) -> list[tuple[str, str | None]]:
        """Return who has gone since `clear_removals`, in order, with whom they were merged into."""
        return self._query("SELECT person, merged_into FROM removals ORDER BY rowid")

    def clear_removals(self) -> None:
        with self.change() as database:
            database.execute("DELETE FROM removals")

    def photos_lacking(self, extractor: str, fingerprint: str) -> list[int]:
        found = self._query(
            "SELECT id FROM photos WHERE NOT EXISTS (SELECT 1 FROM templates"
            " WHERE photo = photos.id AND extractor = ? AND fingerprint = ?)",
            extractor,
            fingerprint,
        )
        return [photo for (photo,) in found]

    def has_templates(self, extractor: str) -> bool:
        return bool(self._query("SELECT 1 FROM templates WHERE extractor = ? LIMIT 1", extractor))

    def add_templates(self, templates: Mapping[int, Templates]) -> None:
        """Store templates by photo, each in the place of its extractor's earlier one."""
        with self.change() as database:
            for photo_id, vectors in templates.items():
                if self._query("SELECT 1 FROM photos WHERE id = ?", photo_id):
                    _put_templates(database, photo_id, vectors)

    def templates(self, photo_id: int) -> Templates:
        """A damaged template is left out, as if it had never been made."""
        found = self._query(
            "SELECT extractor, fingerprint, floats FROM templates JOIN vectors ON id = vector"
            " WHERE photo = ? AND checksum = crc32(floats)",
            photo_id,
        )
        return {
            extractor: Template(fingerprint, vector) for extractor, fingerprint, vector in found
        }

    def _set_attributes(
        self, database: sqlite3.Connection, person: Person, new: Attributes
    ) -> Person:
        old = asdict(self.attributes(person))
        if changes := {key: value for key, value in asdict(new).items() if value != old[key]}:
            rows.set_attributes(database, person.id, new)
            _note_edit(database, Edited(**changes, person=person.id))
        return person._replace(external_id=new.external_id, groups=new.groups)

    def _by_digest(self, person: Person) -> dict[str, tuple[int, bool]]:
        found = self._query(
            f"SELECT digest, id, impostor FROM photos JOIN crops USING (id) WHERE {THEIRS}",
            person.id,
        )
        return {digest: (photo, bool(impostor)) for digest, photo, impostor in found}

    def _people(self, condition: str, *values: object) -> list[Person]:
        found = self._query(
            f"SELECT {_PERSON} FROM people WHERE {condition} AND {NOT_FORGOTTEN}", *values
        )
        return [_person_of(*row) for row in found]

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


def _note_edit(database: sqlite3.Connection, change: Renamed | Edited) -> None:
    database.execute("UPDATE people SET edits = edits + 1 WHERE id = ?", [change.person])
    outbox.note(database, change)


def _put_templates(database: sqlite3.Connection, photo: int, templates: Templates) -> None:
    for extractor, (fingerprint, floats) in templates.items():
        key = (photo, extractor)
        database.execute("DELETE FROM templates WHERE photo = ? AND extractor = ?", key)
        vector = database.execute("INSERT INTO vectors VALUES (NULL, ?)", (floats,)).lastrowid
        database.execute(
            "INSERT INTO templates VALUES (?, ?, ?, crc32(?), ?)",
            (*key, fingerprint, floats, vector),
        )
