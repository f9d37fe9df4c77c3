"""Erasing from SQLite, for the gallery and the history alike.

`secure_delete` zeroes a deleted row, and every page that is freed. It does not reach the copies
that stay in a page's slack when rows move between pages, which any deletion, and any insertion
but an append, can make them do.
"""

import sqlite3


def rewrite(database: sqlite3.Connection, table: str, keep: str = "true") -> None:
    """Move the rows to keep into new pages, within the open transaction.

    The table must have no trigger and no foreign key, or it would be emptied row by row.
    """
    database.execute(f"CREATE TABLE kept AS SELECT * FROM {table} WHERE {keep} ORDER BY rowid")
    database.execute(f"DELETE FROM {table}")
    database.execute(f"INSERT INTO {table} SELECT * FROM kept")
    database.execute("DROP TABLE kept")


def is_damage(error: Exception) -> bool:
    """Plain DatabaseError is "corrupt" or "not a database". The other quotes damaged SQL."""
    return type(error) in (sqlite3.DatabaseError, UnicodeDecodeError)
