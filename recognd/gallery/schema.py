"""The gallery file's format, and opening it safely.

The format lets one person be erased without rewriting the file (system/sqlite.py has the
difficulty). All that is personal lies in four tables. `crops` and `vectors` are only appended to
and zeroed in place, so their rows never move. `people` and `outbox` are small enough to rewrite.
"""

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
    """
    ALTER TABLE people RENAME TO people_1;
    ALTER TABLE photos RENAME TO photos_1;
    ALTER TABLE templates RENAME TO templates_1;
    DROP INDEX photos_by_digest;

    CREATE TABLE people (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        name TEXT NOT NULL,
        name_key TEXT NOT NULL UNIQUE,
        external_id TEXT,
        groups TEXT NOT NULL DEFAULT '[]',  -- JSON
        valid_until TEXT,                   -- YYYY-MM-DD
        expired INTEGER NOT NULL DEFAULT 0, -- 1: that day has been seen to pass
        edits INTEGER NOT NULL DEFAULT 0    -- how often the name or the attributes were changed
    );
    CREATE INDEX guests ON people (valid_until) WHERE valid_until NOTNULL;
    CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL,    -- a number in people
        bucket TEXT NOT NULL,       -- enough of the digest to find it by
        impostor INTEGER NOT NULL,  -- 1: someone who was mistaken for this person
        added REAL NOT NULL,        -- the same for photos that came together
        checksum INTEGER NOT NULL   -- CRC-32 of geometry and jpeg: SQLite checks only structure
    );
    CREATE INDEX photos_by_person ON photos (person);
    CREATE INDEX photos_by_bucket ON photos (bucket);
    CREATE TABLE crops (
        id INTEGER PRIMARY KEY,     -- its photo's
        digest TEXT NOT NULL,       -- of the picture that the face came from
        geometry TEXT NOT NULL,     -- JSON: the face's box and landmarks within the JPEG
        jpeg BLOB NOT NULL
    );
    CREATE TABLE templates (
        photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
        extractor TEXT NOT NULL,
        fingerprint TEXT NOT NULL,
        checksum INTEGER NOT NULL,  -- CRC-32 of the vector
        vector INTEGER NOT NULL,    -- an id in vectors
        PRIMARY KEY (photo, extractor)
    ) WITHOUT ROWID;
    CREATE TABLE vectors (
        id INTEGER PRIMARY KEY,
        floats BLOB NOT NULL        -- little-endian float32
    );
    CREATE TABLE removals (         -- those that the history has yet to follow
        person TEXT NOT NULL,
        merged_into TEXT
    );
    CREATE TABLE fleet (            -- this table and the next two are empty on a lone device
        one INTEGER PRIMARY KEY CHECK (one = 1),
        membership BLOB NOT NULL    -- JSON
    );
    CREATE TABLE outbox (           -- changes that the fleet's server has yet to acknowledge
        seq INTEGER PRIMARY KEY,
        token TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        person TEXT NOT NULL,
        merged_into TEXT,
        photo INTEGER,              -- to be sent with it
        change BLOB NOT NULL        -- JSON
    );
    CREATE INDEX outbox_by_person ON outbox (person);
    CREATE INDEX outbox_merges ON outbox (merged_into) WHERE merged_into NOTNULL;
    CREATE INDEX outbox_urgent ON outbox (seq) WHERE kind = 'Forgotten';
    CREATE TABLE departed (         -- ids that must not come back
        person TEXT PRIMARY KEY,
        merged_into TEXT
    ) WITHOUT ROWID;
    CREATE INDEX departed_merges ON departed (merged_into) WHERE merged_into NOTNULL;
    CREATE TRIGGER zero_crop AFTER DELETE ON photos BEGIN
        UPDATE crops SET digest = zeroblob(length(digest)), geometry = zeroblob(length(geometry)),
            jpeg = zeroblob(length(jpeg)) WHERE id = old.id;
    END;
    CREATE TRIGGER zero_vector AFTER DELETE ON templates BEGIN
        UPDATE vectors SET floats = zeroblob(length(floats)) WHERE id = old.vector;
    END;

    INSERT INTO people (number, id, name, name_key) SELECT rowid, * FROM people_1;
    INSERT INTO sqlite_sequence SELECT 'photos', seq FROM sqlite_sequence WHERE name = 'photos_1';
    INSERT INTO photos SELECT id, (SELECT number FROM people WHERE people.id = person),
        substr(digest, 1, 5), impostor, added, checksum FROM photos_1;
    INSERT INTO crops SELECT id, digest, geometry, jpeg FROM photos_1 ORDER BY id;
    INSERT INTO vectors SELECT rowid, vector FROM templates_1 ORDER BY rowid;
    INSERT INTO templates SELECT photo, extractor, fingerprint, checksum, rowid FROM templates_1
        WHERE photo IN (SELECT id FROM photos);
    DROP TABLE templates_1;
    DROP TABLE photos_1;
    DROP TABLE people_1;
    DROP TABLE erasures;
    """,
]
"""Script n takes a gallery from format n to n + 1. A released script never changes."""

FORMAT = len(MIGRATIONS)

VIEWS = {
    1: """
    CREATE TEMP VIEW people AS SELECT rowid AS number, id, name, name_key,
        NULL AS external_id, '[]' AS groups, NULL AS valid_until, 0 AS expired, 0 AS edits
        FROM main.people;
    CREATE TEMP VIEW photos AS SELECT photos.id, people.rowid AS person,
        substr(digest, 1, 5) AS bucket, impostor, added, checksum
        FROM main.photos LEFT JOIN main.people ON people.id = photos.person;
    CREATE TEMP VIEW crops AS SELECT id, digest, geometry, jpeg FROM main.photos;
    CREATE TEMP VIEW templates AS SELECT photo, extractor, fingerprint, checksum, rowid AS vector
        FROM main.templates;
    CREATE TEMP VIEW vectors AS SELECT rowid AS id, vector AS floats FROM main.templates;
    """
}
"""Show each older format as the current one, without changing or copying a file.

Unlike a migration, which reads every page, they also serve for salvaging a damaged one.
"""


def initialise(path: Path) -> None:
    """Make an empty file into a gallery with nobody in it."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA application_id = {APPLICATION_ID};"
        )
        _migrate(database, 0)


def connect(path: Path) -> sqlite3.Connection:
    """Open a gallery, to be read in the current format. Any other file is left as it is."""
    # Even a reader opens it for writing, so as to undo a change that a crash cut short.
    uri = f"{path.absolute().as_uri()}?mode=rw"
    database = sqlite3.connect(uri, uri=True, timeout=60, check_same_thread=False)
    try:
        version = _format_of(database, path)
        # A rollback journal rather than a write-ahead log, which would keep forgotten faces.
        database.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;"
            f"PRAGMA trusted_schema = OFF; {VIEWS.get(version, '')}"
        )
        database.create_function("crc32", -1, _crc32, deterministic=True)
    except BaseException:
        database.close()
        raise
    return database


def upgrade(database: sqlite3.Connection, path: Path) -> None:
    """Bring a connected gallery to the current format, so that it can be changed."""
    for (view,) in database.execute("SELECT name FROM temp.sqlite_master").fetchall():
        database.execute(f"DROP VIEW temp.{view}")
    with database:  # which rolls back a script that fails
        _migrate(database, _format_of(database, path))


def _crc32(*values: object) -> int:
    checksum = 0
    for value in values:
        checksum = zlib.crc32(value if isinstance(value, bytes) else str(value).encode(), checksum)
    return checksum


def _migrate(database: sqlite3.Connection, version: int) -> None:
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        database.executescript(
            "PRAGMA foreign_keys = OFF;"  # or dropping a table would delete row by row
            f"BEGIN IMMEDIATE; {script}\n; PRAGMA user_version = {number}; COMMIT;"
            "PRAGMA foreign_keys = ON;"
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
