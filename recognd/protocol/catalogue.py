"""Every request that there is. A new subject's module is named here."""

import operator
from functools import reduce
from importlib import import_module
from typing import Any

import msgspec

from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.faces import Enrolling
from recognd.protocol.fleet import FleetHistory
from recognd.protocol.requests import Request

SUBJECTS = "attendance audit cameras faces fleet history people roster status visits"
REQUESTS = [
    kind
    for subject in (import_module(f"recognd.protocol.{name}") for name in SUBJECTS.split())
    for kind in vars(subject).values()
    if isinstance(kind, type) and issubclass(kind, Request)
    if kind.__module__ == subject.__name__ and kind not in (Enrolling, FleetHistory)
]
_decoder = msgspec.msgpack.Decoder[Request[Any]](reduce(operator.or_, REQUESTS))


def decode_request(message: bytes | memoryview | msgspec.Raw) -> Request[Any]:
    try:
        return _decoder.decode(message)
    except (ValueError, RecursionError) as error:
        raise RecogndError(f"bad request: {error}", Code.BAD_REQUEST) from None
