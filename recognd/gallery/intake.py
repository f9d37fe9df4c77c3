"""Making the gallery agree with news from the fleet's server, in one transaction.

Someone with changes still to be sent is passed over. Sending those has the server announce them
again, with the changes in. Nobody is ever removed for being absent: only on the word that they
were forgotten or merged.
"""

import logging
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import asdict, replace

from recognd.gallery import outbox, replica, rows
from recognd.gallery.enrolment import check_stored
from recognd.gallery.rows import Photo
from recognd.gallery.store import Gallery
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import Action
from recognd.protocol.fleet import (
    PHOTOS_AT_ONCE,
    Alias,
    Membership,
    News,
    PhotoKey,
    Receipt,
    SharedPerson,
)
from recognd.protocol.names import clean_name
from recognd.protocol.person import Person

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    receipt: Receipt = field(default_factory=lambda: Receipt([], []))
    changed: defaultdict[str, list[Action]] = field(default_factory=lambda: defaultdict(list))
    """What has happened to people who are still there, by id."""
    merged: list[tuple[Person, str]] = field(default_factory=list)
    forgotten: list[Person] = field(default_factory=list)


def take_in(gallery: Gallery, membership: Membership, news: News) -> Outcome:
    with gallery.change() as database:
        if outbox.membership_of(database) != membership:
            raise RecogndError("the gallery has moved on since that news was fetched")
        outcome = _Intake(gallery, database, membership.read_only).take(news)
        position = news.position
        if outcome.receipt.lacking:
            position = replace(position, changed=membership.position.changed)
        if (new := replace(membership, position=position, mark=news.mark)) != membership:
            replica.save(database, new)
    return outcome


class _Intake:
    def __init__(self, gallery: Gallery, database: sqlite3.Connection, read_only: bool) -> None:
        self._gallery, self._database, self._read_only = gallery, database, read_only
        self._outcome = Outcome()
        self._photos: dict[PhotoKey, Photo] = {}

    def take(self, news: News) -> Outcome:
        outcome = self._outcome
        for person, stored in news.photos:
            key = PhotoKey(person, stored.digest)
            try:
                self._photos[key] = check_stored(Photo(**asdict(stored)))
            except RecogndError as error:
                log.warning("a photo of person %s from the fleet is left out: %s", person, error)
                outcome.receipt.unusable.append(key)
        for shared in news.people:
            shared.leave_out(outcome.receipt.unusable)
            if not self._must_wait(shared.person):
                self._put(shared)
        for alias in news.merged:
            if not self._must_wait(alias.person):
                self._merge(alias)
        for person in news.forgotten:
            self._forget(person)
        if news.merged or news.forgotten:
            rows.scrub(self._database)
        del outcome.receipt.lacking[PHOTOS_AT_ONCE:]
        return outcome

    def _must_wait(self, person: str) -> bool:
        if self._exists("departed WHERE person = ? AND merged_into ISNULL", person):
            return True  # for ever
        unsent = "outbox WHERE person = ?1 OR merged_into = ?1"
        return not self._read_only and self._exists(unsent, person)

    def _put(self, shared: SharedPerson) -> None:
        gallery, database, name = self._gallery, self._database, clean_name(shared.name)
        person = gallery.with_id(shared.person)
        keys = [PhotoKey(shared.person, photo.digest) for photo in shared.photos]
        if not person and keys and self._photos.keys().isdisjoint(keys):
            return self._want(shared, keys)  # so that they arrive together with a face
        actions = self._outcome.changed[shared.person]
        if not person or person.name != name:
            self._clear_name(name, shared.person)
        if not person:
            rows.insert_person(database, shared.person, name)
            # Two devices merged a pair in opposite ways, and the other one was first.
            database.execute("DELETE FROM departed WHERE person = ?", [shared.person])
            actions.append("enrolled")
        elif person.name != name:
            rows.set_name(database, person.id, name)
            actions.append("renamed")
        if not person or gallery.attributes(person) != shared.attributes:
            rows.set_attributes(database, shared.person, shared.attributes)
            actions += ["edited"] if person else []
        database.execute(
            "UPDATE people SET edits = ?1 WHERE id = ?2 AND edits != ?1",
            (shared.edits, shared.person),
        )
        self._put_photos(shared, actions)

    def _put_photos(self, shared: SharedPerson, actions: list[Action]) -> None:
        database, lacking = self._database, []
        stored = {
            digest: rest
            for digest, *rest in database.execute(
                "SELECT digest, id, impostor, added FROM photos JOIN crops USING (id)"
                f" WHERE {rows.THEIRS}",
                [shared.person],
            )
        }
        for listed in shared.photos:
            key = PhotoKey(shared.person, listed.digest)
            if listed.digest in stored:
                photo_id, impostor, added = stored.pop(listed.digest)
                if (impostor, added) != (listed.impostor, listed.added):
                    database.execute(
                        "UPDATE photos SET impostor = ?, added = ? WHERE id = ?",
                        (listed.impostor, listed.added, photo_id),
                    )
                if impostor == listed.impostor:
                    continue
            elif key in self._photos:
                rows.insert_photo(database, shared.person, self._photos[key], listed.added)
            else:
                lacking.append(key)
                continue
            actions.append("corrected" if listed.impostor else "enrolled")
        self._want(shared, lacking)
        surplus = {photo_id for photo_id, *_ in stored.values()}
        for photo_id in surplus - self._give_way(shared.person, surplus):
            rows.delete_photo(database, photo_id)
            actions.append("corrected")

    def _want(self, shared: SharedPerson, keys: list[PhotoKey]) -> None:
        """Impostors come first, or for a moment one of them could be named."""
        impostors = {photo.digest for photo in shared.photos if photo.impostor}
        self._outcome.receipt.lacking += sorted(keys, key=lambda key: key.digest not in impostors)

    def _give_way(self, person: str, surplus: set[int]) -> set[int]:
        """Drop what a read-only device cannot send, but keep and return the photos only it has."""
        unsent = self._database.execute("SELECT seq, photo FROM outbox WHERE person = ?", [person])
        kept = set()
        for seq, photo in unsent.fetchall():
            if photo in surplus:
                kept.add(photo)
            else:
                self._database.execute("DELETE FROM outbox WHERE seq = ?", [seq])
        return kept

    def _clear_name(self, name: str, person: str) -> None:
        """Whoever has it here has yet to hear from the server, which will settle their name."""
        if (holder := self._gallery.find(name)) and holder.id != person:
            rows.set_name(self._database, holder.id, self._gallery.free_name(holder.name))
            self._outcome.changed[holder.id].append("renamed")

    def _merge(self, alias: Alias) -> None:
        """The photos come with the news of the other person."""
        if person := self._gallery.with_id(alias.person):
            self._outcome.merged.append((person, alias.into))
        self._give_way(alias.person, set())
        rows.delete_person(self._database, alias.person, alias.into)
        outbox.note_departure(self._database, alias.person, alias.into)

    def _forget(self, person_id: str) -> None:
        if person := self._gallery.with_id(person_id):
            self._outcome.forgotten.append(person)
        for removal in rows.forget(self._database, person_id):
            self._outcome.changed[removal.person].append("corrected")
            if not self._read_only:  # the server may never have had the original
                outbox.queue(self._database, removal)

    def _exists(self, where: str, person: str) -> bool:
        return bool(self._database.execute(f"SELECT 1 FROM {where}", [person]).fetchone())
