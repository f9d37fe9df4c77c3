"""Which handler answers a request, for the daemon and offline commands alike."""

# ruff: noqa: F401 (importing a module of handlers registers them)

from typing import Any

from recognd.backup import handlers as backup
from recognd.engine.handlers import (
    attendance,
    audit,
    cameras,
    faces,
    history,
    people,
    ranking,
    roster,
    status,
    visits,
)
from recognd.engine.routes import ROUTES, Route
from recognd.fleet import handlers as fleet
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.requests import Request


def route_of(request: Request[Any]) -> Route:
    if type(request) not in ROUTES:
        raise RecogndError("bad request: that one cannot be passed on", Code.BAD_REQUEST)
    return ROUTES[type(request)]
