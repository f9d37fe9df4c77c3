"""The answers to requests, a module for each subject, for the daemon and offline commands alike."""

from typing import Any

from recognd.engine.handlers import cameras, faces, fleet, history, people, ranking, status, visits
from recognd.engine.routes import ROUTES, Route
from recognd.protocol.requests import Request

__all__ = [
    "cameras",
    "faces",
    "fleet",
    "history",
    "people",
    "ranking",
    "route_of",
    "status",
    "visits",
]


def route_of(request: Request[Any]) -> Route:
    return ROUTES[type(request)]
