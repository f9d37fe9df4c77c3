"""The gallery file's format, and opening it safely.

The format lets one person be erased without rewriting the file (system/sqlite.py has the
difficulty). All that is personal lies in four tables. `crops`, `vectors` and `details` are only
appended to and zeroed in place, so their rows never move. `people` is small enough to rewrite.
"""

import hashlib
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
    """
    ALTER TABLE people RENAME TO people_2;
    ALTER TABLE departed RENAME TO departed_2;
    DROP INDEX guests;

    CREATE TABLE people (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        name TEXT,
        name_key TEXT,
        external_id TEXT,
        groups TEXT,                        -- JSON
        valid_until TEXT,                   -- YYYY-MM-DD
        expired INTEGER NOT NULL DEFAULT 0, -- 1: that day has been seen to pass
        consent TEXT,
        photo_files TEXT,                   -- a digest of those that a roster last gave them
        enrolled INTEGER,                   -- 1, or else they are not listed or matched
        merged_into TEXT,                   -- the id of whom their photos and visits count for
        removed REAL                        -- when they ceased to be enrolled
    );
    CREATE INDEX names ON people (name_key);
    CREATE INDEX guests ON people (valid_until) WHERE valid_until NOTNULL;
    CREATE INDEX aliases ON people (merged_into) WHERE merged_into NOTNULL;
    ALTER TABLE photos ADD removed REAL;    -- since when it is only kept for undo
    CREATE INDEX not_their_own ON photos (removed) WHERE impostor OR removed NOTNULL;
    CREATE TABLE lineages (                 -- one for each fact that has ever had a value
        person INTEGER NOT NULL,
        fact TEXT NOT NULL,
        lineage TEXT NOT NULL,              -- a random word for each write
        unsent INTEGER NOT NULL,            -- 1: no fleet's server is known to have it
        PRIMARY KEY (person, fact)
    ) WITHOUT ROWID;
    CREATE INDEX unsent_facts ON lineages (fact != 'merged_into', person, fact = 'enrolled')
        WHERE unsent;
    CREATE TABLE departed (                 -- in a fleet, the facts that stay of the forgotten
        person TEXT NOT NULL,
        fact TEXT NOT NULL,
        value TEXT NOT NULL,                -- JSON
        lineage TEXT NOT NULL,
        unsent INTEGER NOT NULL,            -- 2: news, which goes before what is only offered
        PRIMARY KEY (person, fact)
    ) WITHOUT ROWID;
    CREATE INDEX unsent_departures ON departed (fact, unsent) WHERE unsent;
    CREATE TABLE erased (digest TEXT PRIMARY KEY) WITHOUT ROWID;  -- of forgotten ids
    CREATE TABLE journal (
        change INTEGER PRIMARY KEY AUTOINCREMENT,
        time REAL NOT NULL,
        actor TEXT NOT NULL,
        via TEXT NOT NULL,
        action TEXT NOT NULL,
        undoes INTEGER
    );
    CREATE INDEX journal_by_time ON journal (time);
    CREATE TABLE steps (                    -- one person's part in a change
        id INTEGER PRIMARY KEY,
        change INTEGER NOT NULL,
        person INTEGER NOT NULL
    );
    CREATE INDEX steps_by_change ON steps (change);
    CREATE INDEX steps_by_person ON steps (person, change);
    CREATE TABLE details (
        id INTEGER PRIMARY KEY,             -- its step's
        facts TEXT NOT NULL                 -- JSON: each one's value before and after
    );
    CREATE TRIGGER zero_details AFTER DELETE ON steps BEGIN
        UPDATE details SET facts = zeroblob(length(CAST(facts AS BLOB))) WHERE id = old.id;
    END;
    CREATE TABLE relabels (visit TEXT NOT NULL, label TEXT NOT NULL);  -- for the history to follow

    INSERT INTO people (number, id, name, name_key, external_id, groups, valid_until, expired,
        enrolled) SELECT number, id, name, name_key, external_id, nullif(groups, '[]'),
        valid_until, expired, 1 FROM people_2;
    INSERT OR IGNORE INTO people (id, merged_into)
        SELECT * FROM departed_2 WHERE merged_into NOTNULL
        UNION ALL SELECT * FROM removals WHERE merged_into NOTNULL;
    DELETE FROM removals WHERE merged_into NOTNULL;
    ALTER TABLE removals DROP merged_into;
    INSERT INTO departed SELECT person, 'forgotten', 'true', '',
        2 * (person IN (SELECT person FROM outbox WHERE kind = 'Forgotten'))
        FROM departed_2 WHERE merged_into ISNULL;
    INSERT INTO departed SELECT person, 'merged_into', json_quote(merged_into), 'm', 2 FROM outbox
        WHERE kind = 'Merged' AND person IN (SELECT person FROM departed) ON CONFLICT DO NOTHING;

    -- The fleet's server gives what it has the same lineages.
    INSERT INTO lineages SELECT number, column1, counted(edits), NOT EXISTS (SELECT 1 FROM fleet)
        FROM people_2, (VALUES ('name'), ('external_id'), ('groups'), ('valid_until'))
        WHERE edits OR column1 = 'name' OR external_id NOTNULL OR groups != '[]'
            OR valid_until NOTNULL
        UNION ALL SELECT number, iif(enrolled, 'enrolled', 'merged_into'), iif(enrolled, '', 'm'),
            NOT EXISTS (SELECT 1 FROM fleet) FROM people
        UNION ALL SELECT number, photo_key(people.id, digest), iif(impostor, 'r', ''),
            NOT EXISTS (SELECT 1 FROM fleet)
        FROM photos JOIN crops USING (id) JOIN people ON number = person;
    UPDATE lineages SET unsent = 1 WHERE person IN (SELECT number FROM people JOIN outbox
        ON id = person AND kind IN ('Enrolled', 'Merged'))
        OR fact = 'enrolled' AND person IN (SELECT number FROM people WHERE id IN (
            SELECT merged_into FROM outbox));
    INSERT INTO lineages
        SELECT number, key, token, 1 FROM outbox JOIN people ON people.id = person,
            json_each(CAST(change AS TEXT)) WHERE kind IN ('Renamed', 'Edited') AND enrolled
            AND key IN ('name', 'external_id', 'groups', 'valid_until')
        UNION ALL SELECT number, photo_key(people.id, digest), token, 1 FROM outbox
            JOIN photos ON photos.id = photo JOIN crops ON crops.id = photo
            JOIN people ON number = photos.person
        UNION ALL SELECT number, photo_key(id, json_extract(CAST(change AS TEXT), '$.digest')),
            token, 1 FROM outbox JOIN people ON person IN (id, people.merged_into)
            WHERE kind = 'PhotoRemoved'
        ON CONFLICT DO UPDATE SET lineage = trim(lineage || ' ' || excluded.lineage), unsent = 1;
    DROP TABLE outbox;
    DROP TABLE departed_2;
    DROP TABLE people_2;
    """,
]
"""Script n takes a gallery from format n to n + 1. A released script never changes."""

FORMAT = len(MIGRATIONS)

_LATER = "NULL AS consent, NULL AS photo_files, 1 AS enrolled, NULL AS merged_into, NULL AS removed"
_NO_LINEAGES = "CREATE TEMP TABLE lineages (person, fact, lineage, unsent);"
VIEWS = {
    2: f"""{_NO_LINEAGES}
    CREATE TEMP VIEW people AS SELECT number, id, name, name_key, external_id,
        nullif(groups, '[]') AS groups, valid_until, expired, {_LATER} FROM main.people;
    CREATE TEMP VIEW photos AS SELECT *, NULL AS removed FROM main.photos;
    """,
    1: f"""{_NO_LINEAGES}
    CREATE TEMP VIEW people AS SELECT rowid AS number, id, name, name_key, NULL AS external_id,
        NULL AS groups, NULL AS valid_until, 0 AS expired, {_LATER} FROM main.people;
    CREATE TEMP VIEW photos AS SELECT photos.id, people.rowid AS person,
        substr(digest, 1, 5) AS bucket, impostor, added, checksum, NULL AS removed
        FROM main.photos LEFT JOIN main.people ON people.id = photos.person;
    CREATE TEMP VIEW crops AS SELECT id, digest, geometry, jpeg FROM main.photos;
    CREATE TEMP VIEW templates AS SELECT photo, extractor, fingerprint, checksum, rowid AS vector
        FROM main.templates;
    CREATE TEMP VIEW vectors AS SELECT rowid AS id, vector AS floats FROM main.templates;
    """,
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
        _add_functions(database)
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
        _add_functions(database)
    except BaseException:
        database.close()
        raise
    return database


def upgrade(database: sqlite3.Connection, path: Path) -> None:
    """Bring a connected gallery to the current format, so that it can be changed."""
    for kind, name in database.execute("SELECT type, name FROM temp.sqlite_master").fetchall():
        database.execute(f"DROP {kind} temp.{name}")
    with database:  # which rolls back a script that fails
        _migrate(database, _format_of(database, path))


def photo_key(person: str, digest: str) -> str:
    """Name a photo as a fact. This outlasts it, and tells nothing to anyone without the picture."""
    return f"photo:{hashlib.sha256(f'{person} {digest}'.encode()).hexdigest()[:32]}"


def _add_functions(database: sqlite3.Connection) -> None:
    database.create_function("crc32", -1, _crc32, deterministic=True)
    database.create_function("photo_key", 2, photo_key, deterministic=True)
    database.create_function("counted", 1, lambda edits: " ".join(map(str, range(edits))))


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
