"""Erasing for good, within an open transaction: the forgotten, and what was kept for a time."""

import json
import sqlite3

from recognd.gallery.facts import Facts
from recognd.protocol.audit import UNDO_DAYS
from recognd.system.clock import DAY, EARLIEST
from recognd.system.files import digest_of_id

ENTRIES_AT_ONCE = 2000


def erase(database: sqlite3.Connection, person: str, *, tell_fleet: bool) -> None:
    """`people` must be rewritten before the transaction ends."""
    facts = Facts(database, person)
    if tell_fleet:  # whose server decides who else is the same person, by the latest merges
        merges = facts.lineages("fact = 'merged_into'").items()
        for key, lineage in [*merges, ("forgotten", [])]:
            value = json.dumps(facts.values.get(key, True))
            database.execute(
                "INSERT OR IGNORE INTO departed VALUES (?, ?, ?, ?, 2)",
                (person, key, value, " ".join(lineage)),
            )
    database.execute("INSERT OR IGNORE INTO erased VALUES (?)", [digest_of_id(person)])
    database.execute(
        "UPDATE details SET facts = replace(facts, ?2, ?3) WHERE instr(facts, ?2) AND id IN ("
        " SELECT id FROM steps WHERE change IN (SELECT change FROM steps WHERE person = ?1))",
        (facts.number, f'"{person}"', f'"{"?" * len(person)}"'),
    )
    for table in ("photos", "steps", "lineages"):
        database.execute(f"DELETE FROM {table} WHERE person = ?", [facts.number])
    database.execute("DELETE FROM people WHERE id = ?", [person])
    database.execute("INSERT INTO removals VALUES (?)", [person])


def was_erased(database: sqlite3.Connection, person: str) -> bool:
    found = "SELECT 1 FROM erased WHERE digest = ? UNION SELECT 1 FROM departed WHERE person = ?"
    return bool(database.execute(found, (digest_of_id(person), person)).fetchone())


def revive(database: sqlite3.Connection, person: str) -> None:
    database.execute("DELETE FROM erased WHERE digest = ?", [digest_of_id(person)])
    database.execute("DELETE FROM departed WHERE person = ?", [person])


def expire(database: sqlite3.Connection, now: float, audit_days: int) -> list[str]:
    """Erase the photos and entries whose time is up. Return the removed people whose time is."""
    overdue = now - UNDO_DAYS * DAY
    database.execute(
        "DELETE FROM photos WHERE (impostor OR removed NOTNULL) AND removed < ?", [overdue]
    )
    # Only from the start, so that an entry which a slow clock dated takes no other with it.
    last = 0
    for change, time in database.execute(
        "SELECT change, time FROM journal ORDER BY change LIMIT ?", [ENTRIES_AT_ONCE]
    ).fetchall():
        if time >= now - audit_days * DAY:
            break
        last = change if time >= EARLIEST else last
    for table in ("steps", "journal"):
        database.execute(f"DELETE FROM {table} WHERE change <= ?", [last])
    removed = database.execute(  # in a fleet the server decides, which knows of any undo
        "SELECT id FROM people WHERE removed < ? AND merged_into ISNULL"
        " AND NOT EXISTS (SELECT 1 FROM fleet)",
        [overdue],
    )
    return [person for (person,) in removed]
