"""The gallery: people, their photos, and cached templates, in one SQLite file.

A merge moves nothing. It makes one person an alias of another, whose photos then include theirs.
"""

import difflib
import json
import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from recognd.gallery import erasure
from recognd.gallery.facts import FIELDS, PhotoFact
from recognd.gallery.facts import Photo as Photo
from recognd.gallery.file import NOT_FORGOTTEN, PHOTO_IS_SOUND, Damaged, GalleryFile
from recognd.gallery.journal import Draft, is_read_only
from recognd.gallery.schema import photo_key
from recognd.protocol.attributes import Attributes, distinct_groups
from recognd.protocol.audit import RECOGND, Actor
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name, name_key, stem_of
from recognd.protocol.person import Person
from recognd.protocol.steps import Label
from recognd.system import clock
from recognd.system.sqlite import rewrite

log = logging.getLogger(__name__)


class Template(NamedTuple):
    fingerprint: str
    vector: bytes


Templates = Mapping[str, Template]
"""One photo's templates, by extractor."""

_PERSON = "people.id, name, external_id, groups"
_LISTED = f"enrolled AND merged_into ISNULL AND {NOT_FORGOTTEN}"
_REMOVED = f"enrolled ISNULL AND name NOTNULL AND merged_into ISNULL AND {NOT_FORGOTTEN}"
_WITH_ALIASES = """WITH RECURSIVE same AS (SELECT number, id FROM people AS one WHERE one.id = {}
    UNION SELECT alias.number, alias.id FROM same JOIN people AS alias ON merged_into = same.id)"""
_EVER_THEIRS = f"person IN ({_WITH_ALIASES} SELECT number FROM same)"
_THEIRS = f"photos.removed ISNULL AND {_EVER_THEIRS}"
_STORED = "photos JOIN crops USING (id) JOIN people ON number = person"
_WITH_DIGEST = "bucket = substr(?1, 1, 5) AND digest = ?1"


class Gallery(GalleryFile):
    def __init__(self, path: Path, *, writable: bool = True) -> None:
        super().__init__(path, writable=writable)
        self.actor = RECOGND
        """To whom the next changes are put down."""
        self.before_closing: Callable[[Draft], None] = lambda draft: None
        self.clock = clock.WatchedClock()
        self._draft: Draft | None = None
        self._forgetters: dict[str, Actor] = {}
        self._doomed_photos: set[int] = set()

    @contextmanager
    def change(self) -> Iterator[sqlite3.Connection]:
        """No change overtakes an erasure."""
        if not self.is_changing:
            self.erase_forgotten()
        with super().change() as database:
            yield database

    @contextmanager
    def entry(self, action: str | None = None, actor: Actor | None = None) -> Iterator[Draft]:
        """Make whatever is changed meanwhile one entry of the journal, and one transaction."""
        if self._draft:
            yield self._draft
            return
        with self.change() as database:
            self._draft = draft = Draft(database, actor or self.actor, action)
            try:
                yield draft
                self.before_closing(draft)
                draft.close()
            finally:
                self._draft = None

    def everyone(self) -> list[Person]:
        return self._people("true")

    def people(
        self, after: str = "", limit: int | None = None
    ) -> list[tuple[Person, Attributes, int]]:
        """Return people by name, from after a `place_of` one, with their number of photos."""
        name, _, person_id = after.partition("\n")
        found = self._query(
            f"SELECT {_PERSON}, valid_until, consent, (SELECT count(*) FROM photos"
            f" WHERE NOT impostor AND {_THEIRS.format('people.id')}) FROM people"
            f" WHERE (name_key, id) > (?, ?) AND {_LISTED} ORDER BY name_key, id LIMIT ?",
            *(name and name_key(name), person_id or "~", limit or -1),
        )
        return [(_person_of(*row[:4]), _attributes_of(*row[2:6]), row[6]) for row in found]

    def place_of(self, person: Person) -> str:
        return person.name + f"\n{person.id}" * (len(self.called(person.name)) > 1)

    def called(self, name: str) -> list[Person]:
        return self._people("name_key = ?", name_key(name))

    def with_external_id(self, external_id: str) -> list[Person]:
        """There are several only if devices of a fleet gave it out apart."""
        return self._people("external_id = ?", external_id)

    def by_external_id(self) -> dict[str, list[dict[str, Any]]]:
        """Return the id and the fields of all who have one, with those who are kept for undo."""
        found, columns = defaultdict(list), ("id", *FIELDS)
        for row in self._query(
            f"SELECT {', '.join(columns)} FROM people WHERE external_id NOTNULL"
            f" AND merged_into ISNULL AND {NOT_FORGOTTEN}"
        ):
            fields = dict(zip(columns, row, strict=True))
            found[fields["external_id"]].append(
                fields | {"groups": json.loads(fields["groups"] or "null")}
            )
        return dict(found)

    def find(self, text: str, state: str = _LISTED, *, by_id: bool = True) -> Person | None:
        """Return whoever has a name or, failing that, an id or an external id."""
        keys = {"name_key": name_key(text), "id": text.strip() * by_id, "external_id": text.strip()}
        for column, value in keys.items():
            found = self._people(f"{column} = ?", value, state=state)
            if len(found) > 1:
                ids = [each.external_id or each.id for each in found]
                ids = ids if len({*ids}) == len(ids) else [each.id for each in found]
                problem = f"{text!r} could be {len(ids)} people; give one of {', '.join(ids[:10])}"
                raise RecogndError(problem, Code.AMBIGUOUS, people=[each.id for each in found])
            if found:
                return found[0]
        return None

    def free_name(self, name: str) -> str:
        """Return a name that is taken, with the first number after it that makes it free."""
        numbered = (f"{stem_of(name)} ({number})" for number in count(2))
        return next(each for each in numbered if not self.called(each))

    def with_id(self, person_id: str, state: str = _LISTED) -> Person | None:
        return next(iter(self._people("id = ?", person_id, state=state)), None)

    def stored(self, person_id: str) -> Person | None:
        """Return someone as they were last known, even if they are merged or removed."""
        return self.with_id(person_id, NOT_FORGOTTEN)

    def require(
        self, name: str | None = None, person_id: str | None = None, *, removed: bool = False
    ) -> Person:
        """With `removed`, someone who is only kept for undo will do."""
        if name is None and person_id is None:
            raise RecogndError("bad request: give a name or a person's id", Code.BAD_REQUEST)
        for state in (_LISTED, _REMOVED)[: 1 + removed]:
            found = self.with_id(person_id, state) if person_id else self.find(name or "", state)
            if found:
                return found
        if person_id is not None:
            raise RecogndError("that person is not enrolled, or no longer", Code.NOT_FOUND)
        names = dict(self._query(f"SELECT name_key, name FROM people WHERE {_LISTED}"))
        nearest = difflib.get_close_matches(name_key(name or ""), names, 1)
        hint = f"; did you mean {names[nearest[0]]!r}?" if nearest else ""
        raise RecogndError(f"nobody is called {name!r}{hint}", Code.NOT_FOUND)

    def ids_of(self, person_id: str) -> list[str]:
        """Return an id, and those of everyone who has been merged into it."""
        found = self._query(f"{_WITH_ALIASES.format('?')} SELECT id FROM same", person_id)
        return [each for (each,) in found] or [person_id]

    def heir(self, person_id: str) -> Person | None:
        """Return who is enrolled under an id, or whom it has been merged into."""
        chain = """WITH RECURSIVE chain (id) AS (SELECT ? UNION
            SELECT merged_into FROM chain JOIN people USING (id)) SELECT id FROM chain"""
        return next(iter(self._people(f"id IN ({chain})", person_id)), None)

    def owners_of(self, digest: str) -> list[Person]:
        """There are several only if devices of a fleet enrolled the picture apart."""
        own = f"{_WITH_DIGEST} AND NOT impostor AND photos.removed ISNULL"
        holders = self._query(f"SELECT people.id FROM {_STORED} WHERE {own}", digest)
        return list(filter(None, (self.heir(holder) for (holder,) in holders)))

    def attributes(self, person: Person) -> Attributes:
        [row] = self._query(
            "SELECT external_id, groups, valid_until, consent FROM people WHERE id = ?", person.id
        )
        return _attributes_of(*row)

    def expired(self) -> set[str]:
        """Return the ids of those who must not be matched.

        Expiry by a settled clock is noted in the file, so that one which goes back revives nobody.
        While the clock is not set, any last day may have passed.
        """
        self.clock.advance()
        now = self.clock.now.wall
        today = date.fromtimestamp(now).isoformat()
        found = self._query(
            "SELECT id, expired FROM people"
            " WHERE valid_until NOTNULL AND (expired OR valid_until < ? OR NOT ?)",
            today,
            clock.is_set(now),
        )
        if self.writable and self.clock.is_settled and not all(noted for _, noted in found):
            try:
                with self.change() as database:
                    database.execute("UPDATE people SET expired = 1 WHERE valid_until < ?", [today])
            except RecogndError as error:
                log.debug("an expiry will have to be noted later: %s", error)
        return {person_id for person_id, _ in found}

    def photos(self, person: Person, *, removed: bool = False) -> list[tuple[int, bool, float]]:
        """Return each photo's id, whether it shows an impostor, and when it was added."""
        theirs = (_EVER_THEIRS if removed else _THEIRS).format("?")
        found = self._query(
            f"SELECT id, impostor, added FROM photos WHERE {theirs} ORDER BY id", person.id
        )
        return [(photo, bool(impostor), added) for photo, impostor, added in found]

    def digests(self, person: Person) -> dict[str, bool]:
        """Map the digests of a person's photos to whether they show an impostor."""
        return {digest: impostor for digest, (_, impostor) in self._by_digest(person).items()}

    def photos_with(self, person: Person, digests: Iterable[str]) -> list[int]:
        stored = self._by_digest(person)
        return [stored[digest][0] for digest in stored.keys() & digests]

    def unclaimed_photos(self) -> list[int]:
        """Return those that could show anyone: impostors, and those that are kept for undo."""
        found = self._query("SELECT id FROM photos WHERE impostor OR removed NOTNULL")
        return [photo for (photo,) in found]

    def whose(self, photo_id: int) -> Person:
        holders = self._query(
            f"SELECT people.id FROM {_STORED} WHERE photos.id = ? AND photos.removed ISNULL",
            photo_id,
        )
        if holders and (person := self.heir(holders[0][0])):
            return person
        raise RecogndError(f"there is no photo {photo_id}", Code.NOT_FOUND)

    def photo(self, photo_id: int) -> Photo:
        """It may be one that is nobody's any more: see `whose`."""
        for digest, jpeg, geometry, impostor, sound in self._query(
            f"SELECT digest, jpeg, geometry, impostor, {PHOTO_IS_SOUND}"
            " FROM photos JOIN crops USING (id) WHERE id = ?",
            photo_id,
        ):
            if not sound:
                raise Damaged(self.path, f"photo {photo_id} fails its checksum")
            return Photo(digest, jpeg, json.loads(geometry), bool(impostor))
        raise RecogndError(f"there is no photo {photo_id}", Code.NOT_FOUND)

    def add(self, person: Person, photos: Sequence[tuple[Photo, Templates]]) -> int:
        """Store photos, and their person if need be. Return how many were not there already.

        A photo that is there as an impostor can become the person's own, and the other way round.
        """
        added, now = 0, time.time()
        with self.entry() as draft:
            if not self.with_id(person.id):
                draft.set(person.id, "name", clean_name(person.name))
                draft.set(person.id, "enrolled", True)
            stored = self._by_digest(person)
            for photo, templates in photos:
                photo_id, impostor = stored.get(photo.digest, (None, None))
                if impostor != photo.impostor:
                    own = person.id, photo_key(person.id, photo.digest)
                    holder, key = self._as_fact(photo_id) if photo_id else own
                    draft.set(holder, key, PhotoFact(impostor=photo.impostor, added=now), photo)
                    self.add_templates({(photo_id := draft.facts(holder).photos[key]): templates})
                    stored[photo.digest] = photo_id, photo.impostor
                    added += 1
        return added

    def rename(self, person: Person, name: str, *, namesake: bool = False) -> Person:
        others = [other for other in self.called(name) if other.id != person.id]
        if others and not namesake and name_key(name) != name_key(person.name):
            problem = f"there is already someone called {others[0].name!r}"
            raise RecogndError(f"{problem}; for a namesake, use --namesake", Code.NAME_TAKEN)
        with self.entry() as draft:
            draft.set(person.id, "name", clean_name(name))
        return person._replace(name=clean_name(name))

    def edit(self, person: Person, **attributes: Any) -> Person:
        """To give a last day, even the same, has it decided afresh whether they have expired."""
        external_id = attributes.get("external_id")
        if external_id and external_id != self.attributes(person).external_id:
            for other in self.with_external_id(external_id):
                problem = f"{other.name} already has the external id {external_id!r}"
                raise RecogndError(problem, Code.EXTERNAL_ID_TAKEN, other=other.name)
        with self.entry() as draft:
            for key, value in attributes.items():
                value = [*distinct_groups(value)] if key == "groups" else msgspec.to_builtins(value)
                draft.set(person.id, key, value)
            if "valid_until" in attributes:
                self._query("UPDATE people SET expired = 0 WHERE id = ? AND expired", person.id)
        return self.require(person_id=person.id)

    def merged_attributes(self, source: Person, target: Person) -> Attributes:
        """The earlier last day holds, or a guest would be named for ever."""
        going, staying = self.attributes(source), self.attributes(target)
        return Attributes(
            staying.external_id or going.external_id,
            distinct_groups(staying.groups + going.groups),
            min(filter(None, (staying.valid_until, going.valid_until)), default=None),
            staying.consent or going.consent,
        )

    def merge(self, source: Person, target: Person) -> Person:
        """A photo that either has as their own is no impostor's."""
        going, staying = self._by_digest(source), self._by_digest(target)
        with self.entry() as draft:
            draft.set(source.id, "merged_into", target.id)
            both = going.keys() & staying.keys()
            self.remove_photos((staying if staying[each][1] else going)[each][0] for each in both)
            attributes = self.merged_attributes(source, target)
            return self.edit(target, **msgspec.structs.asdict(attributes))

    def remove_photos(self, photo_ids: Iterable[int]) -> None:
        with self.entry() as draft:
            for photo_id in photo_ids:
                draft.set(*self._as_fact(photo_id), None)

    def forget(self, forgetters: Mapping[str, Actor], likenesses: Iterable[int] = ()) -> None:
        """Take people out at once, by id, even if the disk has no room to erase them yet.

        `likenesses` are other photos that show them. Exact copies are found without that.
        """
        self.unerased.update(forgetters)
        self._forgetters |= forgetters
        self._doomed_photos.update(likenesses)
        try:
            self.erase_forgotten()
        except RecogndError:
            try:
                for person_id in forgetters:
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
            tell_fleet = bool(self._query("SELECT 1 FROM fleet")) and not is_read_only(database)
            doomed = {*self._doomed_photos}
            for person_id in self.unerased:
                actor = self._forgetters.get(person_id, RECOGND)
                doomed.update(self._copies(person_id))
                if self._query(
                    "SELECT 1 FROM people WHERE id = ? AND merged_into ISNULL", person_id
                ):
                    Draft(database, actor, "forgotten").close()
                erasure.erase(database, person_id, tell_fleet=tell_fleet)
            # As recognd's own change, which goes to the fleet: it may never have had the originals.
            with self.entry(actor=RECOGND) as draft:
                draft.may_change = True
                doomed.intersection_update(self.unclaimed_photos() if doomed else ())
                self.remove_photos(doomed)
            database.executemany("DELETE FROM photos WHERE id = ?", zip(doomed))
            rewrite(database, "people")
        self._forgetters, self._doomed_photos = {}, set()
        while self.unerased:
            self._markers.discard(self.unerased.pop())

    def history_backlog(self) -> tuple[dict[str, Label], list[str]]:
        """Return visits' new labels, and who has been erased, since `clear_history_backlog`."""
        labels = self._query("SELECT visit, label FROM relabels ORDER BY rowid")
        removals = [person for (person,) in self._query("SELECT person FROM removals")]
        return {visit: msgspec.json.decode(text, type=Label) for visit, text in labels}, removals

    def clear_history_backlog(self) -> None:
        with super().change() as database:
            database.execute("DELETE FROM relabels")
            database.execute("DELETE FROM removals")

    def photos_lacking(self, extractor: str, fingerprint: str) -> list[int]:
        found = self._query(
            "SELECT id FROM photos WHERE removed ISNULL AND NOT EXISTS (SELECT 1 FROM templates"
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

    def _as_fact(self, photo_id: int) -> tuple[str, str]:
        """Return the id under which a photo is stored, and its key."""
        [fact] = self._query(
            f"SELECT people.id, photo_key(people.id, digest) FROM {_STORED} WHERE photos.id = ?",
            photo_id,
        )
        return fact[0], fact[1]

    def _copies(self, person_id: str) -> Iterator[int]:
        own = "people.id = ? AND NOT impostor AND photos.removed ISNULL"
        for (digest,) in self._query(f"SELECT digest FROM {_STORED} WHERE {own}", person_id):
            copies = self._query(f"SELECT photos.id FROM {_STORED} WHERE {_WITH_DIGEST}", digest)
            yield from (photo for (photo,) in copies)

    def _by_digest(self, person: Person) -> dict[str, tuple[int, bool]]:
        found = self._query(
            "SELECT digest, id, impostor FROM photos JOIN crops USING (id)"
            f" WHERE {_THEIRS.format('?')}",
            person.id,
        )
        return {digest: (photo, bool(impostor)) for digest, photo, impostor in found}

    def _people(self, condition: str, *values: object, state: str = _LISTED) -> list[Person]:
        found = self._query(f"SELECT {_PERSON} FROM people WHERE {condition} AND {state}", *values)
        return [_person_of(*row) for row in found]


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
    with gallery.reading() as database:  # only now, since compacting may not fit in memory
        database.execute("PRAGMA temp_store = MEMORY")
    return gallery


def _person_of(person_id: str, name: str | None, external_id: str | None, groups: Any) -> Person:
    return Person(person_id, name or "", external_id, tuple(json.loads(groups or "[]")))


def _attributes_of(external_id: Any, groups: Any, last_day: Any, consent: Any) -> Attributes:
    last_day = last_day and date.fromisoformat(last_day)
    return Attributes(external_id, tuple(json.loads(groups or "[]")), last_day, consent)


def _put_templates(database: sqlite3.Connection, photo: int, templates: Templates) -> None:
    for extractor, (fingerprint, floats) in templates.items():
        key = (photo, extractor)
        database.execute("DELETE FROM templates WHERE photo = ? AND extractor = ?", key)
        vector = database.execute("INSERT INTO vectors VALUES (NULL, ?)", (floats,)).lastrowid
        database.execute(
            "INSERT INTO templates VALUES (?, ?, ?, crc32(?), ?)",
            (*key, fingerprint, floats, vector),
        )
