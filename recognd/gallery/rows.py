"""Writing the gallery's rows within an open transaction, for users and for the fleet alike."""

import json
import sqlite3
from dataclasses import dataclass

from recognd.gallery import outbox
from recognd.protocol.attributes import Attributes
from recognd.protocol.changes import PhotoRemoved
from recognd.protocol.names import name_key
from recognd.system.sqlite import rewrite

THEIRS = "person = (SELECT number FROM people WHERE people.id = ?1)"
WITH_DIGEST = "photos JOIN crops USING (id) WHERE bucket = substr(?1, 1, 5) AND digest = ?1"


@dataclass(frozen=True)
class Photo:
    digest: str
    jpeg: bytes
    geometry: list[float]
    impostor: bool = False


def insert_person(database: sqlite3.Connection, person: str, name: str) -> None:
    database.execute(
        "INSERT INTO people (id, name, name_key) VALUES (?, ?, ?)", (person, name, name_key(name))
    )


def set_name(database: sqlite3.Connection, person: str, name: str) -> None:
    database.execute(
        "UPDATE people SET name = ?, name_key = ? WHERE id = ?", (name, name_key(name), person)
    )


def set_attributes(database: sqlite3.Connection, person: str, new: Attributes) -> None:
    """Whether they have expired is decided afresh if their last day changes."""
    groups = json.dumps(new.groups, ensure_ascii=False)
    database.execute(
        "UPDATE people SET external_id = ?1, groups = ?2, valid_until = ?3,"
        " expired = expired AND valid_until IS ?3 WHERE id = ?4",
        (new.external_id, groups, new.valid_until and new.valid_until.isoformat(), person),
    )


def insert_photo(database: sqlite3.Connection, person: str, photo: Photo, added: float) -> int:
    geometry = json.dumps(photo.geometry)
    photo_id = database.execute(
        "INSERT INTO photos SELECT NULL, number, substr(?, 1, 5), ?, ?, crc32(?, ?)"
        " FROM people WHERE id = ?",
        (photo.digest, photo.impostor, added, geometry, photo.jpeg, person),
    ).lastrowid
    assert photo_id is not None
    database.execute(
        "INSERT INTO crops VALUES (?, ?, ?, ?)", (photo_id, photo.digest, geometry, photo.jpeg)
    )
    return photo_id


def delete_photo(database: sqlite3.Connection, photo_id: int) -> list[PhotoRemoved]:
    """Return that as a change, if there was such a photo."""
    found = database.execute(
        "SELECT people.id, digest FROM photos JOIN crops USING (id)"
        " JOIN people ON number = person WHERE photos.id = ?",
        [photo_id],
    ).fetchall()
    database.execute("DELETE FROM photos WHERE id = ?", [photo_id])
    return [PhotoRemoved(digest, person=person) for person, digest in found]


def forget(database: sqlite3.Connection, person: str) -> list[PhotoRemoved]:
    """Delete a person, and their photos' copies among impostors. Return the others' losses."""
    own = f"SELECT digest FROM photos JOIN crops USING (id) WHERE {THEIRS} AND NOT impostor"
    copies = [
        removal
        for digest in database.execute(own, [person]).fetchall()
        for (copy,) in database.execute(
            f"SELECT id FROM {WITH_DIGEST} AND impostor", digest
        ).fetchall()
        for removal in delete_photo(database, copy)
    ]
    delete_person(database, person)
    outbox.withdraw(database, person)
    return copies


def delete_person(
    database: sqlite3.Connection, person: str, merged_into: str | None = None
) -> None:
    """`scrub` must follow, before the transaction ends."""
    database.execute(f"DELETE FROM photos WHERE {THEIRS}", [person])
    database.execute("DELETE FROM people WHERE id = ?", [person])
    database.execute("INSERT INTO removals VALUES (?, ?)", (person, merged_into))


def scrub(database: sqlite3.Connection) -> None:
    rewrite(database, "people")
    rewrite(database, "outbox")
