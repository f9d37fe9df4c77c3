"""The gallery as a member of a fleet: joining, leaving, and what it has yet to send."""

import json
import logging
import sqlite3
import uuid
from collections.abc import Sequence
from functools import cache, partial

import msgspec
from msgspec.structs import replace

from recognd.gallery.facts import Facts
from recognd.gallery.file import Damaged
from recognd.gallery.store import Gallery
from recognd.protocol.faces import StoredPhoto
from recognd.protocol.fleet import Clash, Fact, Membership, Position
from recognd.protocol.people import Who

log = logging.getLogger(__name__)

FACTS_AT_ONCE = 64
MAX_CLASHES = 20


class Replica:
    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery

    @property
    def membership(self) -> Membership | None:
        with self._gallery.reading() as database:
            row = database.execute("SELECT membership FROM fleet").fetchone()
        return msgspec.json.decode(row[0], type=Membership) if row else None

    def join(self, fleet: str, *, read_only: bool) -> Membership:
        """A device offers all that it knows. The server keeps only what is news to it."""
        old = self.membership or Membership(uuid.uuid4().hex)
        new = replace(old, fleet=old.fleet or fleet, read_only=read_only)
        if read_only and not old.read_only:
            new = replace(new, position=Position())  # news may have been passed over for its own
        if new != old:
            with self._gallery.change() as database:
                if old.fleet is None:
                    for table in ("lineages", "departed"):
                        database.execute(f"UPDATE {table} SET unsent = 1 WHERE NOT unsent")
                save(database, new)
        return new

    def rejoin(self) -> None:
        with self._gallery.change() as database:
            save(database, Membership(uuid.uuid4().hex))

    def leave(self) -> None:
        """The ids of the forgotten stay, for any fleet that it joins later."""
        with self._gallery.change() as database:
            database.execute("DELETE FROM fleet")

    def backlog(self) -> int:
        with self._gallery.reading() as database:
            [(unsent,)] = database.execute(
                "SELECT (SELECT count(*) FROM lineages WHERE unsent AND fact != 'enrolled')"
                " + (SELECT count(*) FROM departed WHERE unsent AND fact = 'forgotten')"
            )
        return int(unsent) + len(self._gallery.unerased) if self.membership else 0

    def unsent(self) -> list[Fact]:
        """Merges go first, since they decide whom forgetting reaches, and that goes next.

        A person's `enrolled` goes after all their other facts, so that they arrive whole.
        """
        with self._gallery.reading() as database:
            facts_of = cache(partial(Facts, database))
            living = database.execute(
                "SELECT id, fact, lineage FROM lineages INDEXED BY unsent_facts"
                " CROSS JOIN people ON number = person WHERE unsent"
                " ORDER BY fact != 'merged_into', person, fact = 'enrolled' LIMIT ?",
                [FACTS_AT_ONCE],
            )
            facts = [self._fact(facts_of(who), key, words) for who, key, words in living.fetchall()]
            facts += [Fact(each, "forgotten", True, []) for each in self._gallery.unerased]
            facts += [
                Fact(person, key, json.loads(value), lineage.split())
                for person, key, value, lineage in database.execute(
                    "SELECT person, fact, value, lineage FROM departed WHERE unsent"
                    " ORDER BY fact DESC, unsent DESC LIMIT ?",
                    [FACTS_AT_ONCE],
                )
            ]
        facts.sort(key=lambda fact: (fact.key != "merged_into", fact.key != "forgotten"))
        return facts[:FACTS_AT_ONCE]

    def acknowledge(self, facts: Sequence[Fact], mark: str) -> None:
        """One that has changed again since it was sent stays unsent."""
        number = "(SELECT number FROM people WHERE id = ?1)"
        with self._gallery.change() as database:
            for table, person in (("lineages", number), ("departed", "?1")):
                database.executemany(
                    f"UPDATE {table} SET unsent = 0"
                    f" WHERE person = {person} AND fact = ?2 AND trim(lineage) = ?3",
                    [(fact.person, fact.key, " ".join(fact.lineage)) for fact in facts],
                )
            if membership := self.membership:
                save(database, replace(membership, mark=mark))

    def clashes(self) -> list[Clash]:
        """Namesakes are none, if an external id tells them apart."""
        listed = "SELECT * FROM people WHERE enrolled AND merged_into ISNULL"
        with self._gallery.reading() as database:
            rows = database.execute(
                "SELECT 'name', one.name, one.id,"
                f" other.name, other.id FROM ({listed}) AS one JOIN ({listed}) AS other"
                " ON one.id < other.id WHERE one.name_key = other.name_key"
                " AND coalesce(one.external_id, other.external_id) ISNULL"
                f" UNION ALL SELECT 'external_id', one.name, one.id, other.name, other.id"
                f" FROM ({listed}) AS one JOIN ({listed}) AS other USING (external_id)"
                " WHERE external_id NOTNULL AND one.id < other.id LIMIT ?",
                [MAX_CLASHES],
            ).fetchall()
        return [Clash(row[0], Who(*row[1:3]), Who(*row[3:])) for row in rows]

    def _fact(self, facts: Facts, key: str, lineage: str) -> Fact:
        fact = Fact(facts.person, key, facts.values.get(key), lineage.split())
        if fact.value and key in facts.photos:
            try:
                fact.photo = StoredPhoto(**vars(self._gallery.photo(facts.photos[key])))
            except Damaged as error:  # which must not hold up the facts behind it
                log.error("a photo is not shared: %s", error)
        return fact


def save(database: sqlite3.Connection, membership: Membership) -> None:
    database.execute("REPLACE INTO fleet VALUES (1, ?)", [msgspec.json.encode(membership)])
