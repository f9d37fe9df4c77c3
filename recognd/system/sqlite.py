"""Erasing from SQLite, for the gallery and the history alike.

`secure_delete` zeroes a deleted row, and every page that is freed. It does not reach the copies
that stay in a page's slack when rows move between pages, which any deletion, and any insertion
but an append, can make them do.
"""

import re
import sqlite3


def rewrite(database: sqlite3.Connection, table: str, keep: str | None = None) -> None:
    """Move all the rows, or those to keep, into new pages, within the open transaction.

    The table must have no trigger and no foreign key, or it would be emptied row by row. All rows
    go by way of memory, in a twin with the same indexes, which SQLite copies without searching.
    """
    if keep:
        database.execute(f"CREATE TABLE kept AS SELECT * FROM {table} WHERE {keep} ORDER BY rowid")
    else:
        parts = (
            "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOTNULL ORDER BY type DESC"
        )
        for (sql,) in database.execute(parts, [table]).fetchall():
            twin = re.sub(rf"\b{table}\b", "kept", sql, count=1)
            database.execute(re.sub(r"(TABLE|INDEX) ", r"\1 temp.", twin, count=1))
        database.execute(f"INSERT INTO kept SELECT * FROM {table}")
    database.execute(f"DELETE FROM {table}")
    database.execute(f"INSERT INTO {table} SELECT * FROM kept")
    database.execute("DROP TABLE kept")


def is_damage(error: Exception) -> bool:
    """Plain DatabaseError is "corrupt" or "not a database". The other quotes damaged SQL."""
    return type(error) in (sqlite3.DatabaseError, UnicodeDecodeError)
