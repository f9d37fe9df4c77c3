"""Which function answers each request, and how soon."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar, get_type_hints

from recognd.engine.core import Engine
from recognd.protocol.audit import RECOGND, Actor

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
    handler: Callable[[Engine, Any], object]

    def answer(self, engine: Engine, request: object, actor: Actor = RECOGND) -> object:
        """Whatever the handler changes is put down to the actor, and has taken hold on return."""
        if self.needs is Needs.LIVE:
            return self.handler(engine, request)
        earlier, engine.gallery.actor = engine.gallery.actor, actor
        try:
            return self.handler(engine, request)
        finally:
            engine.gallery.actor = earlier
            engine.follow()


ROUTES: dict[type, Route] = {}


def answers(needs: Needs) -> Callable[[Handler], Handler]:
    """Make a function the handler of the type of its `request` argument."""

    def register(handler: Handler) -> Handler:
        ROUTES[get_type_hints(handler)["request"]] = Route(needs, handler)
        return handler

    return register
