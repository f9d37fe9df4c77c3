"""Reaching PostgreSQL safely, and putting its failures into words."""

import ipaddress
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any

from recognd.protocol.errors import RecogndError, Unavailable
from recognd.settings import Fleet
from recognd.settings.file import password_of
from recognd.system.tls import trusting

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict, make_conninfo
except ModuleNotFoundError:
    raise Unavailable("this needs psycopg: install recognd with its `fleet` extra") from None

DISCONTINUITY, UNWELCOME = "RD001", "RD002"
NOWHERE = "/dev/null/nowhere"
"""A folder that cannot exist, so no socket is in it."""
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
    """Return libpq's keywords. What the URL says stands, unless it would leave `ca_file` unused."""
    if options.url is None:
        raise Unavailable("this device is in no fleet: set url under [fleet]")
    try:
        given: dict[str, Any] = conninfo_to_dict(options.url)
        for host in _places(given, "host"):
            if not host.startswith("/"):
                host.encode("idna")  # as looking it up will
    except (psycopg.Error, UnicodeError):
        given = {}  # libpq's complaint may quote the password
    if not given or "@" in given.get("host", "") or not _are_ports(given.get("port", "")):
        raise RecogndError(
            "fleet.url: write it as postgresql://ROLE@HOST/DATABASE, and give a password with "
            "@ / or % in it as fleet.password"
        )
    chosen = DEFAULTS | {"user": options.username, "password": password_of(options)}
    if options.ca_file:
        given |= _verifying(options.ca_file, given)
    elif "sslrootcert" in given or not _is_this_device(given):
        given.setdefault("sslmode", "verify-full")
        if given["sslmode"].startswith("verify"):
            chosen["sslrootcert"] = ssl.get_default_verify_paths().cafile
    if "sslcert" not in given:
        chosen["sslcertmode"] = "disable"  # or libpq fails at a home folder that it may not read
    chosen = chosen | given | {"client_encoding": "utf8"}
    return {key: value for key, value in chosen.items() if value is not None}


def check(options: Fleet) -> None:
    """Refuse what can never work, without connecting."""
    chosen = parameters(options)
    for key, default in DEFAULTS.items():
        if isinstance(default, int) and not str(chosen[key]).isdecimal():
            raise RecogndError(f"fleet.url: {key} is a whole number")
    # libpq judges its keywords only when it connects, so it is sent where nothing can listen.
    hosts = [NOWHERE] * max(len(_places(chosen, key)) for key in ("host", "hostaddr"))
    conninfo = make_conninfo(**chosen | {"host": ",".join(hosts), "hostaddr": ""})
    complaint = psycopg.pq.PGconn.connect_start(conninfo.encode()).get_error_message()
    for line in complaint.splitlines():
        if NOWHERE not in line and not line.startswith("\t"):
            raise RecogndError(f"fleet.url: {line}")


def connect(options: Fleet) -> psycopg.Connection[Any]:
    with explained():
        # No prepared statement may outlive a schema that is restored or migrated.
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **parameters(options))
    if options.ca_file and not connection.pgconn.ssl_in_use:  # a service file can name a socket
        connection.close()
        raise _unchecked("a Unix socket")
    return connection


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # The rest of a server's message can quote a row, and so a name.
        reason = error.diag.message_primary or " ".join(str(error).split())
        if error.sqlstate == DISCONTINUITY:
            raise foreign(reason) from None
        if error.sqlstate == UNWELCOME:
            raise Halted(f"not syncing with the database: {reason}") from None
        if isinstance(error, psycopg.errors.InvalidSchemaName):
            raise NoSchema("the database is empty: no device has joined it yet") from None
        raise Unavailable(f"PostgreSQL: {reason}") from None


def _verifying(ca_file: Path, given: dict[str, Any]) -> dict[str, str]:
    """Return keywords under which libpq has no way round the file. They override PGSSLMODE too."""
    try:
        trusting(ca_file)
    except RecogndError as error:
        raise RecogndError(f"fleet.{error}") from None
    for key, value in (("sslmode", "disable"), ("gssencmode", "require")):
        if given.get(key) == value:
            raise _unchecked(f"{key}={value}")
    if Path(given.get("sslrootcert", ca_file)) != ca_file:
        raise _unchecked("another sslrootcert")
    for host, address in zip_longest(_places(given, "host"), _places(given, "hostaddr")):
        if not address and (host.startswith("/") if host else not any(_places(given, "service"))):
            raise _unchecked("a Unix socket")
    mode = given.get("sslmode", "prefer")
    mode = "verify-full" if mode in ("", "allow", "prefer", "require") else mode
    return {"sslmode": mode, "sslrootcert": str(ca_file), "gssencmode": "disable"}


def _unchecked(cause: str) -> RecogndError:
    return RecogndError(
        f"fleet.ca_file would not be checked with {cause} in fleet.url; remove one or the other"
    )


def _are_ports(ports: str) -> bool:
    return all(port.isdigit() for port in ports.split(",") if port)


def _places(given: dict[str, Any], key: str) -> list[str]:
    return str(given.get(key) or os.environ.get(f"PG{key.upper()}", "")).split(",")


def _is_this_device(given: dict[str, Any]) -> bool:
    hosts = _places(given, "host") + _places(given, "hostaddr")
    return not any(_places(given, "service")) and all(map(_is_local, hosts))


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("", "localhost") or host.startswith("/")
