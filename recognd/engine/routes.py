"""Which function answers each request, and how soon."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar, get_type_hints

from recognd.engine.core import Engine

Handler = TypeVar("Handler", bound=Callable[[Engine, Any], object])


class Needs(Enum):
    """What a handler uses, which decides what it must wait for."""

    LIVE = auto()
    """Only `engine.live`: it runs on that thread, between frames."""
    GALLERY = auto()
    """It runs on the engine's thread, even between two photos of a rebuild."""
    STILLS = auto()
    """As GALLERY, but few may wait: old stills would pass for someone at the door."""
    MODELS = auto()
    """It runs on the engine's thread, once the templates are whole."""


class Route(NamedTuple):
    needs: Needs
    answer: Callable[[Engine, Any], object]


ROUTES: dict[type, Route] = {}


def answers(needs: Needs) -> Callable[[Handler], Handler]:
    """Make a function the handler of the type of its `request` argument."""

    def register(handler: Handler) -> Handler:
        ROUTES[get_type_hints(handler)["request"]] = Route(needs, handler)
        return handler

    return register
