"""Reaching PostgreSQL safely, and putting its failures into words."""

import ipaddress
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recognd.protocol.errors import RecogndError, Unavailable
from recognd.settings import Fleet
from recognd.settings.file import password_of

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ModuleNotFoundError:
    raise Unavailable("this needs psycopg: install recognd with its `fleet` extra") from None

DISCONTINUITY = "RD001"
DEFAULTS = {
    "application_name": "recognd",
    "connect_timeout": 5,
    # The kernel notices a dead link within about 15 s, at the cost of no query.
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}


class Halted(RecogndError):
    """The database is not one that this device may follow, until someone mends that."""


class NoSchema(Unavailable): ...


def foreign(reason: str) -> Halted:
    return Halted(
        f"not syncing with the database: {reason}. Nothing has changed on this device. Mend the "
        "database or fleet.url, or offer it this device's gallery with `recognd fleet rejoin`"
    )


def parameters(options: Fleet) -> dict[str, Any]:
    """Return libpq's keywords. What the URL itself says stands."""
    if options.url is None:
        raise Unavailable("this device is in no fleet: set url under [fleet]")
    try:
        given: dict[str, Any] = conninfo_to_dict(options.url)
    except psycopg.Error:
        given = {}  # libpq's complaint may quote the password
    if not given or "@" in given.get("host", "") or not _are_ports(given.get("port", "")):
        raise RecogndError(
            "fleet.url: write it as postgresql://ROLE@HOST/DATABASE, and give a password with "
            "@ / or % in it as fleet.password"
        )
    chosen = DEFAULTS | {"user": options.username, "password": password_of(options)}
    if options.ca_file or not _is_this_device(given):
        authorities = options.ca_file or ssl.get_default_verify_paths().cafile
        if given.setdefault("sslmode", "verify-full").startswith("verify"):
            chosen["sslrootcert"] = authorities and str(authorities)
    if "sslcert" not in given:
        chosen["sslcertmode"] = "disable"  # or libpq fails at a home folder that it may not read
    chosen = chosen | given | {"client_encoding": "utf8"}
    return {key: value for key, value in chosen.items() if value is not None}


def connect(options: Fleet) -> psycopg.Connection[Any]:
    with explained():
        # No prepared statement may outlive a schema that is restored or migrated.
        return psycopg.connect(autocommit=True, prepare_threshold=None, **parameters(options))


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # The rest of a server's message can quote a row, and so a name.
        reason = error.diag.message_primary or " ".join(str(error).split())
        if error.sqlstate == DISCONTINUITY:
            raise foreign(reason) from None
        if isinstance(error, psycopg.errors.InvalidSchemaName):
            raise NoSchema("the database is empty: no device has joined it yet") from None
        raise Unavailable(f"PostgreSQL: {reason}") from None


def _are_ports(ports: str) -> bool:
    return all(port.isdigit() for port in ports.split(",") if port)


def _is_this_device(given: dict[str, Any]) -> bool:
    def places(key: str) -> list[str]:
        return str(given.get(key) or os.environ.get(f"PG{key.upper()}", "")).split(",")

    return not any(places("service")) and all(map(_is_local, places("host") + places("hostaddr")))


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("", "localhost") or host.startswith("/")
