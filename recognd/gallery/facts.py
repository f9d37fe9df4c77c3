"""A person as facts: keys with JSON values, which the journal and the fleet treat all alike.

Each field is a fact, and so is each photo. None is the value of what is not, or no longer, so.
"""

import json
import sqlite3
import time
from dataclasses import dataclass
from typing import Any, TypedDict

from recognd.gallery.schema import photo_key
from recognd.protocol.attributes import Attributes
from recognd.protocol.names import name_key

FIELDS = ("name", *Attributes.__struct_fields__, "photo_files", "merged_into", "enrolled")


@dataclass(frozen=True)
class Photo:
    digest: str
    jpeg: bytes
    geometry: list[float]
    impostor: bool = False


class PhotoFact(TypedDict):
    impostor: bool
    added: float


class Facts:
    """What is stored under one id, without that of the people who were merged into it."""

    def __init__(self, database: sqlite3.Connection, person: str) -> None:
        self._database, self.person = database, person
        row = database.execute(
            f"SELECT number, {', '.join(FIELDS)} FROM people WHERE id = ?", [person]
        ).fetchone()
        self.number, *fields = row or [None] * (1 + len(FIELDS))
        self.values: dict[str, Any] = dict(zip(FIELDS, fields, strict=True))
        self.values["groups"] = json.loads(self.values["groups"] or "null")
        self.values["enrolled"] = bool(self.values["enrolled"]) or None
        self.photos: dict[str, int] = {}
        """Their ids by key, with those that are only kept for undo."""
        for photo, digest, impostor, added, removed in database.execute(
            "SELECT id, digest, impostor, added, removed FROM photos JOIN crops USING (id)"
            " WHERE person = ? ORDER BY id",
            [self.number],
        ):
            self.photos[key := photo_key(person, digest)] = photo
            if removed is None:
                self.values[key] = PhotoFact(impostor=bool(impostor), added=added)

    def lineages(self, condition: str = "true") -> dict[str, list[str]]:
        found = self._database.execute(
            f"SELECT fact, lineage FROM lineages WHERE person = ? AND {condition}", [self.number]
        )
        return {key: lineage.split() for key, lineage in found}

    def create(self) -> None:
        if self.number is None:
            insertion = "INSERT INTO people (id) VALUES (?)"
            self.number = self._database.execute(insertion, [self.person]).lastrowid

    def put(self, key: str, value: Any, photo: Photo | None) -> None:
        """`photo` is needed for one that is not among `photos`."""
        self.values[key], removed = value, None if value else time.time()
        if key in FIELDS:
            columns = {key: value}
            if key == "name":
                columns["name_key"] = value and name_key(value)
            elif key == "groups":
                columns[key] = value and json.dumps(value, ensure_ascii=False)
            elif key == "valid_until":
                columns["expired"] = False  # which is decided afresh
            elif key == "enrolled":
                columns["removed"] = removed
            self._update("people", self.number, columns)
        elif key in self.photos:
            self._update("photos", self.photos[key], {"removed": removed, **(value or {})})
        else:
            assert photo
            self.photos[key] = self._insert(photo, **value)

    def _update(self, table: str, row: int, columns: dict[str, Any]) -> None:
        settings = ", ".join(f"{column} = ?" for column in columns)
        self._database.execute(
            f"UPDATE {table} SET {settings} WHERE rowid = ?", [*columns.values(), row]
        )

    def _insert(self, photo: Photo, impostor: bool, added: float) -> int:
        geometry = json.dumps(photo.geometry)
        photo_id = self._database.execute(
            "INSERT INTO photos VALUES (NULL, ?, substr(?, 1, 5), ?, ?, crc32(?, ?), NULL)",
            (self.number, photo.digest, impostor, added, geometry, photo.jpeg),
        ).lastrowid
        assert photo_id is not None
        self._database.execute(
            "INSERT INTO crops VALUES (?, ?, ?, ?)", (photo_id, photo.digest, geometry, photo.jpeg)
        )
        return photo_id
