"""The journal: an entry for each change, written in the transaction that makes it."""

import json
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from recognd.gallery.erasure import was_erased
from recognd.gallery.facts import Facts, Photo
from recognd.protocol.audit import Actor, Audit
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.steps import VISIT, WITHOUT_STEPS, Label, Step, actions_of


@dataclass
class Entry:
    change: int
    time: float
    actor: Actor
    action: str | None = None
    undoes: int | None = None
    steps: dict[str, Step] = field(default_factory=dict)
    """By id. Everyone whose id is in a value has one, so that `forget` finds it."""


class Draft:
    """The entry of the open transaction, and the only way to change a fact."""

    def __init__(self, database: sqlite3.Connection, actor: Actor, action: str | None) -> None:
        self._database, self._facts = database, dict[str, Facts]()
        [(change,)] = database.execute(
            "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'journal'"
        )
        self.entry = Entry(change, round(time.time(), 3), actor, action)
        self.may_change = actor.via == "device" or not is_read_only(database)

    def facts(self, person: str) -> Facts:
        if person not in self._facts:
            self._facts[person] = Facts(self._database, person)
        return self._facts[person]

    def set(
        self,
        person: str,
        key: str,
        value: Any,
        photo: Photo | None = None,
        lineage: Sequence[str] | None = None,
    ) -> None:
        """A fact that comes from another gallery brings its `lineage`."""
        facts = self.facts(person)
        before, value = facts.values.get(key), value or None
        if before == value and lineage is None:
            return
        if not self.may_change:
            raise read_only_refusal()
        facts.create()
        if before != value:
            facts.put(key, value, photo)
            self._note(person, key, before, value)
            for other in filter(None, (before, value) if key == "merged_into" else ()):
                self._mention(other)
        words = secrets.token_hex(6) if lineage is None else " ".join(lineage)
        earlier = "lineage || ' ' ||" if lineage is None else ""
        self._database.execute(
            "INSERT INTO lineages VALUES (?1, ?2, ?3, ?4)"
            f" ON CONFLICT DO UPDATE SET lineage = {earlier} ?3, unsent = ?4",
            (facts.number, key, words, self.entry.actor.via != "device"),
        )

    def relabel(self, person: str, visit: str, before: Label, after: Label) -> None:
        """The history is another file, and follows as soon as it can."""
        self._note(person, VISIT + visit, list(before), list(after))
        for other in filter(None, (before.person, after.person)):
            self._mention(other)
        self._database.execute("INSERT INTO relabels VALUES (?, ?)", (visit, json.dumps(after)))

    def has_relabelled(self, visit: str) -> bool:
        return any(VISIT + visit in step for step in self.entry.steps.values())

    def close(self) -> None:
        entry = self.entry
        if not (entry.action in WITHOUT_STEPS or any(entry.steps.values())):
            return
        actions = (action for step in entry.steps.values() for action in actions_of(step))
        action = entry.action or next(actions, "corrected").replace("forgotten", "removed")
        self._database.execute(
            "INSERT INTO journal VALUES (?, ?, ?, ?, ?, ?)",
            (entry.change, entry.time, *entry.actor, action, entry.undoes),
        )
        for person, step in entry.steps.items():
            details = json.dumps(step, ensure_ascii=False, separators=(",", ":"))
            row = self._database.execute("INSERT INTO details VALUES (NULL, ?)", [details])
            self._database.execute(
                "INSERT INTO steps VALUES (?, ?, ?)",
                (row.lastrowid, entry.change, self.facts(person).number),
            )

    def _note(self, person: str, key: str, before: Any, after: Any) -> None:
        step = self.entry.steps.setdefault(person, {})
        step[key] = step[key][0] if key in step else before, after

    def _mention(self, person: str) -> None:
        if self.facts(person).number or not was_erased(self._database, person):
            self.facts(person).create()  # the fleet may have yet to tell of them
            self.entry.steps.setdefault(person, {})


def is_read_only(database: sqlite3.Connection) -> bool:
    return any(json.loads(row[1])["read_only"] for row in database.execute("SELECT * FROM fleet"))


def read_only_refusal() -> RecogndError:
    problem = "this device's role in the fleet is read-only; make the change on another device"
    return RecogndError(problem, Code.READ_ONLY)


def entries(database: sqlite3.Connection, clause: str, *values: object) -> Iterator[Entry]:
    """Yield those that an SQL clause picks."""
    rows = database.execute(f"SELECT * FROM journal WHERE {clause}", values).fetchall()
    for change, when, actor, via, action, undoes in rows:
        steps = database.execute(
            "SELECT people.id, facts FROM steps JOIN details USING (id)"
            " JOIN people ON number = person WHERE change = ? ORDER BY steps.id",
            [change],
        )
        by_person = {person: json.loads(facts) for person, facts in steps}
        yield Entry(change, when, Actor(actor, via), action, undoes, by_person)


def steps_of(database: sqlite3.Connection, person: str, after: int) -> list[tuple[int, Step]]:
    """Return a person's part in each later change, in order."""
    steps = database.execute(
        "SELECT change, facts FROM steps JOIN details USING (id)"
        " WHERE person = (SELECT number FROM people WHERE id = ?) AND change > ? ORDER BY change",
        (person, after),
    )
    return [(change, json.loads(facts)) for change, facts in steps]


def page(database: sqlite3.Connection, query: Audit, people: Sequence[str]) -> Iterator[Entry]:
    """Yield one more than a page, if there are that many. `people` are the ids of `person`."""
    beyond, direction = ("<", "DESC") if query.newest_first else (">", "ASC")
    is_timed = query.person is None and (query.since, query.until) != (None, None)
    order = ("time", "change") if is_timed else ("change",)  # which an index can follow
    place = f"SELECT {', '.join(order)} FROM journal WHERE change =" if is_timed else "SELECT"
    conditions = {
        "time >= ?": query.since,
        "time < ?": query.until,
        f"({', '.join(order)}) {beyond} ({place} ?)": query.after and int(query.after),
        "change IN (SELECT change FROM steps WHERE person IN (SELECT number FROM people"
        " WHERE id IN (SELECT value FROM json_each(?))))": query.person and json.dumps(people),
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    sorting = ", ".join(f"{column} {direction}" for column in order)
    clause = f"{' AND '.join(given) or 'true'} ORDER BY {sorting} LIMIT {query.limit + 1}"
    return entries(database, clause, *given.values())
