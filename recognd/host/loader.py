"""Finding the installed plugins. One that is broken is reported, and the others still load."""

import importlib
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from itertools import chain
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

import pluggy

from recognd.host.guard import Guard
from recognd.plugin.types import API_VERSION, KINDS, Component, Options
from recognd.protocol.errors import RecogndError, describe
from recognd.settings.file import suggestion

C = TypeVar("C", bound=Component)

RESTART = "; it was installed while the daemon ran, so restart the daemon"
"""Python reads the paths of editable installs only when it starts."""


@dataclass(frozen=True)
class Offer(Generic[C]):
    """A class that a plugin has registered, and the package that it came in."""

    factory: type[C]
    origin: str
    version: str


@dataclass(frozen=True)
class BrokenPlugin:
    name: str
    origin: str
    version: str
    reason: str


@dataclass
class Plugins:
    offers: list[Offer[Any]] = field(default_factory=list)
    broken: list[BrokenPlugin] = field(default_factory=list)
    entries: list[str] = field(default_factory=list)
    """The names of the entry points that were found."""

    @property
    def factories(self) -> list[type[Component]]:
        return [offer.factory for offer in self.offers]

    def of(self, kind: Callable[..., C]) -> dict[str, Offer[C]]:
        """Return the offers of one kind, such as `Detector`, by name."""
        return {each.factory.name: each for each in self.offers if kind in each.factory.__mro__}

    def choose(self, kind: Callable[..., C], name: str) -> Offer[C]:
        """Return the offer with a name, or say why there is none."""
        if name in (offers := self.of(kind)):
            return offers[name]
        self.refuse_if_broken(name)
        word = vars(kind).get("kind", "plugin")
        raise RecogndError(f"no {word} is called {name!r}{suggestion(name, offers)}")

    def refuse_if_broken(self, name: str) -> None:
        for plugin in self.broken:
            if plugin.name == name:
                raise RecogndError(f"the plugin {name} is unusable: {plugin.reason}")

    def register(self, plugin: object, origin: str = "", version: str = "") -> None:
        """Add what a module, or any object with hook implementations, offers."""
        wanted = getattr(plugin, "RECOGND_API", 1)
        if wanted != API_VERSION:
            raise RecogndError(
                f"it is written for plugin API {wanted!r}, and this recognd has API "
                f"{API_VERSION}; install matching versions"
            )
        manager = pluggy.PluginManager("recognd")
        hooks = {f"recognd_{kind.kind.removesuffix('s')}s": kind for kind in KINDS}
        spec = pluggy.HookspecMarker("recognd")(lambda: None)
        manager.add_hookspecs(SimpleNamespace(**dict.fromkeys(hooks, spec)))  # type: ignore[arg-type]
        manager.register(plugin)
        manager.check_pending()
        offers = list(self.offers)
        for hook, kind in hooks.items():
            for factory in chain(*getattr(manager.hook, hook)()):
                _check(factory, kind, offers)
                offers.append(Offer(factory, origin, version))
        if offers == self.offers:
            raise RecogndError("it offers nothing; does its hook have @hookimpl, and a `return`?")
        self.offers = offers


def load_plugins(since: Plugins | None = None) -> Plugins:
    """`since` is what this process loaded before."""
    importlib.invalidate_caches()
    plugins = Plugins()
    # Bundled plugins go first, so that a newcomer cannot take one's name.
    for entry in sorted(entry_points(group="recognd"), key=_is_third_party):
        package = _package(entry)
        try:
            with redirect_stdout(sys.stderr):  # a chatty import must not spoil --json
                plugins.register(Guard(f"plugin {entry.name}").load(entry.load), *package)
        except (Exception, SystemExit) as error:
            is_new = since is not None and entry.name not in since.entries
            reason = describe(error) + (RESTART if is_new else "")
            plugins.broken.append(BrokenPlugin(entry.name, *package, reason))
        plugins.entries.append(entry.name)
    return plugins


def _is_third_party(entry: EntryPoint) -> tuple[bool, str]:
    return _package(entry)[0] != "recognd", entry.name


def _package(entry: EntryPoint) -> tuple[str, str]:
    metadata = entry.dist.metadata if entry.dist else None
    return (metadata["Name"], metadata["Version"]) if metadata else ("", "")


def _check(factory: Any, kind: type[Component], taken: Iterable[Offer[Any]]) -> None:
    if not (isinstance(factory, type) and issubclass(factory, kind)):
        raise RecogndError(f"it offers {factory!r}, which is not a subclass of {kind.__name__}")
    name, schema = getattr(factory, "name", None), factory.options
    if not (isinstance(name, str) and name.replace("-", "_").isidentifier()):
        raise RecogndError(f"{factory.__name__} needs a `name` of letters, digits, _ and -")
    if not (isinstance(schema, type) and issubclass(schema, Options)):
        raise RecogndError(f"{factory.__name__}.options must be a subclass of Options")
    for rival in (offer for offer in taken if offer.factory.name == name):
        # One name means one [plugins.NAME] table, so two kinds may share it only with its schema.
        if issubclass(rival.factory, kind) or rival.factory.options is not schema:
            raise RecogndError(f"the name {name!r} is already taken by {rival.origin}")
