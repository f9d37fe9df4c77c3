"""Every request that there is. A new subject's module is named here."""

import operator
from functools import reduce
from typing import Any

import msgspec

from recognd.protocol import (
    attendance,
    audit,
    cameras,
    faces,
    fleet,
    history,
    people,
    roster,
    status,
    visits,
)
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.requests import Request

REQUESTS = [
    kind
    for subject in (
        attendance,
        audit,
        cameras,
        faces,
        fleet,
        history,
        people,
        roster,
        status,
        visits,
    )
    for kind in vars(subject).values()
    if isinstance(kind, type) and issubclass(kind, Request)
    if kind.__module__ == subject.__name__ and kind not in (faces.Enrolling, fleet.FleetHistory)
]
_decoder = msgspec.msgpack.Decoder[Request[Any]](reduce(operator.or_, REQUESTS))


def decode_request(message: bytes | memoryview | msgspec.Raw) -> Request[Any]:
    try:
        return _decoder.decode(message)
    except (ValueError, RecursionError) as error:
        raise RecogndError(f"bad request: {error}", Code.BAD_REQUEST) from None
