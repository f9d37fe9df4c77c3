"""Noting changes for the fleet, each in the transaction that makes it. A lone device notes none."""

import sqlite3

import msgspec

from recognd.protocol.changes import Change, Forgotten, Merged
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.fleet import Membership


def membership_of(database: sqlite3.Connection) -> Membership | None:
    row = database.execute("SELECT membership FROM fleet").fetchone()
    return msgspec.json.decode(row[0], type=Membership) if row else None


def note(database: sqlite3.Connection, change: Change, photo: int | None = None) -> None:
    """Note a user's change, or refuse it if the fleet would."""
    if writable_membership(database):
        queue(database, change, photo)
        if isinstance(change, Merged):
            note_departure(database, change.person, change.into)


def writable_membership(database: sqlite3.Connection) -> Membership | None:
    if (membership := membership_of(database)) and membership.read_only:
        raise RecogndError(
            "this device's role in the fleet is read-only; make the change on another device",
            Code.READ_ONLY,
        )
    return membership


def queue(database: sqlite3.Connection, change: Change, photo: int | None = None) -> None:
    database.execute(
        "INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, ?, ?)",
        (
            *(change.token, type(change).__name__, change.person, getattr(change, "into", None)),
            *(photo, msgspec.json.encode(change)),
        ),
    )


def note_departure(database: sqlite3.Connection, person: str, merged_into: str | None) -> None:
    """Keep the id of someone who has gone. Their earlier ids go the same way."""
    database.execute(
        "UPDATE departed SET merged_into = ? WHERE merged_into = ?", (merged_into, person)
    )
    database.execute(
        "INSERT INTO departed VALUES (?1, ?2)"
        " ON CONFLICT DO UPDATE SET merged_into = ?2 WHERE merged_into NOTNULL",
        (person, merged_into),
    )


def withdraw(database: sqlite3.Connection, person: str) -> None:
    """Send nothing more of someone who is forgotten, under this id or an earlier one."""
    if not membership_of(database):
        return
    earlier = "SELECT person FROM departed WHERE merged_into = ?1"
    for (unmerged,) in database.execute(
        f"SELECT person FROM outbox WHERE kind = 'Merged' AND person IN ({earlier})", [person]
    ).fetchall():
        queue(database, Forgotten(person=unmerged))  # the server holds them as someone else
    # A merge still goes: if they were merged here, the other person must be forgotten too.
    database.execute(
        "DELETE FROM outbox WHERE kind NOT IN ('Merged', 'Forgotten')"
        f" AND person IN (SELECT ?1 UNION {earlier})",
        [person],
    )
    note_departure(database, person, None)


def refuse_departed(database: sqlite3.Connection, person: str) -> None:
    row = database.execute("SELECT merged_into FROM departed, fleet WHERE person = ?", [person])
    for (merged_into,) in row.fetchall():
        fate = "merged into someone else" if merged_into else "forgotten"
        raise RecogndError(f"this person has since been {fate} in the fleet")
