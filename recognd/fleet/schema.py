"""The server's format, as one script that creates it or brings it up to date."""

from importlib.resources import files

from recognd.protocol.audit import UNDO_DAYS

FORMAT = 2
"""format-N.sql takes the tables from format N - 1 to N. Then functions.sql renews the functions."""

_SCRIPT = """
DO $schema$
DECLARE
    found_format integer = 0;
    caller text = current_setting('role');
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('recognd'));  -- several devices may start at once
    IF current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII') THEN
        RAISE 'the database cannot hold every name; create it with --encoding UTF8';
    END IF;
    IF EXISTS (SELECT FROM pg_namespace WHERE nspname = 'recognd') THEN
        found_format = recognd.stored_format();
    ELSIF pg_has_role('pg_database_owner', 'MEMBER') THEN
        -- So that the functions never run with a superuser's rights.
        CREATE SCHEMA recognd AUTHORIZATION pg_database_owner;
    ELSE
        CREATE SCHEMA recognd;
    END IF;
    IF found_format < {format} THEN
        SET LOCAL client_min_messages = warning;  -- notices would bury a new role's password
        PERFORM set_config('role', pg_get_userbyid(nspowner), true),
            set_config('search_path', 'recognd', true)
        FROM pg_namespace WHERE nspname = 'recognd';
        {migrations}
        {functions}
        CREATE OR REPLACE FUNCTION stored_format() RETURNS integer RETURN {format};
        PERFORM set_config('role', caller, true);
    END IF;
END $schema$;
"""


def script() -> str:
    migrations = "".join(
        f"IF found_format < {number} THEN\n{_sql(f'format-{number}')}END IF;\n"
        for number in range(1, FORMAT + 1)
    )
    functions = _sql("functions").replace("{undo_days}", str(UNDO_DAYS))
    return _SCRIPT.format(format=FORMAT, migrations=migrations, functions=functions)


def _sql(name: str) -> str:
    return files(__package__).joinpath(f"{name}.sql").read_text()
