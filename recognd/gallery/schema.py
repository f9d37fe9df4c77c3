"""The gallery file's format, and opening it safely."""

import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

from recognd.protocol.errors import RecogndError

APPLICATION_ID = int.from_bytes(b"rcgd")

MIGRATIONS = [
    """
    CREATE TABLE people (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        name_key TEXT NOT NULL UNIQUE
    );
    CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
        digest TEXT NOT NULL,       -- of the picture that the face came from
        impostor INTEGER NOT NULL,  -- 1: someone who was mistaken for this person
        added REAL NOT NULL,
        checksum INTEGER NOT NULL,  -- CRC-32 of geometry and jpeg: SQLite checks only structure
        geometry TEXT NOT NULL,     -- JSON: the face's box and landmarks within the JPEG
        jpeg BLOB NOT NULL,
        UNIQUE (person, digest)
    );
    CREATE INDEX photos_by_digest ON photos (digest);
    CREATE TABLE templates (
        photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        extractor TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        checksum INTEGER NOT NULL,  -- CRC-32 of vector
        vector BLOB NOT NULL,       -- little-endian float32
        PRIMARY KEY (photo, extractor)
    );
    CREATE TABLE erasures (time REAL NOT NULL);  -- deletions that no rewrite has followed yet
    """,
]
"""Script n takes a gallery from format n to n + 1. A released script never changes."""

FORMAT = len(MIGRATIONS)


def initialise(path: Path) -> None:
    """Make an empty file into a gallery with nobody in it."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA application_id = {APPLICATION_ID};"
        )
        _migrate(database, 0)


def connect(path: Path, writable: bool) -> sqlite3.Connection:
    """Open a gallery in the current format. Any other file is left as it is."""
    # Even a reader opens it for writing, so as to undo a change that a crash cut short.
    uri = f"{path.absolute().as_uri()}?mode=rw"
    database = sqlite3.connect(uri, uri=True, timeout=60, check_same_thread=False)
    try:
        version = _format_of(database, path)
        if version < FORMAT and not writable:
            with closing(database) as original:
                database = sqlite3.connect(":memory:")
                original.backup(database)
        # A rollback journal rather than a write-ahead log, which would keep forgotten faces.
        database.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;"
            "PRAGMA trusted_schema = OFF;"
        )
        database.create_function("crc32", -1, _crc32, deterministic=True)
        _migrate(database, version)
    except BaseException:
        database.close()
        raise
    return database


def _crc32(*values: object) -> int:
    checksum = 0
    for value in values:
        checksum = zlib.crc32(value if isinstance(value, bytes) else str(value).encode(), checksum)
    return checksum


def _migrate(database: sqlite3.Connection, version: int) -> None:
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        database.executescript(
            f"BEGIN IMMEDIATE; {script}\n; PRAGMA user_version = {number}; COMMIT;"
        )


def _format_of(database: sqlite3.Connection, path: Path) -> int:
    application, version = database.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID or version < 1:
        raise RecogndError(f"{path} is not a recognd gallery")
    if version > FORMAT:
        raise RecogndError(
            f"{path} has format {version}, and this recognd reads up to {FORMAT}; upgrade recognd"
        )
    return int(version)
