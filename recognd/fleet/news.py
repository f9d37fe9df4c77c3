"""Learning that someone has pushed: by notification where those arrive, and else by asking."""

import logging
import math
import secrets
import time
from contextlib import closing, suppress
from typing import Any

import psycopg

from recognd.fleet.connection import connect
from recognd.protocol.errors import Unavailable
from recognd.settings import Fleet

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
PROBE_SECONDS = 1.0


class News:
    def __init__(self, connection: psycopg.Connection[Any], options: Fleet) -> None:
        self._connection = connection
        self._is_notified = _notifications_arrive(connection, options)
        self._polled_at, self._mark = -math.inf, None
        if self._is_notified:
            connection.execute("LISTEN recognd")
        else:
            log.info("no notifications arrive, as behind a pooler: asking every %g s", POLL_SECONDS)

    def has_come(self) -> bool:
        """Whether there is any since the last call."""
        if self._is_notified:
            return bool(list(self._connection.notifies(timeout=0)))
        if time.monotonic() < self._polled_at + POLL_SECONDS:
            return False
        self._polled_at, earlier = time.monotonic(), self._mark
        [(self._mark,)] = self._connection.execute("SELECT recognd.pull('{}', 0, '[]') ->> 'mark'")
        return bool(self._mark != earlier)


def _notifications_arrive(connection: psycopg.Connection[Any], options: Fleet) -> bool:
    [(backend,)] = connection.execute("SELECT pg_backend_pid()")
    if backend == connection.info.backend_pid:  # a pooler makes up an id of its own
        return True
    channel, heard = f"recognd_{secrets.token_hex(8)}", []
    connection.execute(f"LISTEN {channel}")
    # From a second connection, since any pooler passes on what comes during one's own query.
    with suppress(Unavailable), closing(connect(options)) as other:
        other.pgconn.send_query(f"NOTIFY {channel}".encode())  # a full pool would keep us waiting
        heard = list(connection.notifies(timeout=PROBE_SECONDS, stop_after=1))
    connection.execute(f"UNLISTEN {channel}")
    return any(notification.channel == channel for notification in heard)
