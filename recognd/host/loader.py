"""Finding the installed plugins. One that is broken is reported, and the others still load."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, TypeVar

import pluggy

from recognd.host.guard import Guard
from recognd.plugin import hookspecs
from recognd.plugin.types import Component, Detector, Extractor, Options, Source
from recognd.protocol.errors import RecogndError, describe
from recognd.settings.file import suggestion

C = TypeVar("C", bound=Component)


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
    extractors: dict[str, Offer[Extractor]] = field(default_factory=dict)
    detectors: dict[str, Offer[Detector]] = field(default_factory=dict)
    sources: dict[str, Offer[Source]] = field(default_factory=dict)
    broken: list[BrokenPlugin] = field(default_factory=list)

    @property
    def factories(self) -> list[type[Component]]:
        kinds = (self.extractors, self.detectors, self.sources)
        return [offer.factory for offers in kinds for offer in offers.values()]

    def choose(self, kind: str, offers: dict[str, Offer[C]], name: str) -> Offer[C]:
        """Return the offer with a name, or say why there is none."""
        if name in offers:
            return offers[name]
        self.refuse_if_broken(name)
        raise RecogndError(f"no {kind} is called {name!r}{suggestion(name, offers)}")

    def refuse_if_broken(self, name: str) -> None:
        for plugin in self.broken:
            if plugin.name == name:
                raise RecogndError(f"the plugin {name} is unusable: {plugin.reason}")

    def register(self, plugin: object, origin: str = "", version: str = "") -> None:
        """Add what a module, or any object with hook implementations, offers."""
        wanted = getattr(plugin, "RECOGND_API", 1)
        if wanted != hookspecs.API_VERSION:
            raise RecogndError(
                f"it is written for plugin API {wanted!r}, and this recognd has API "
                f"{hookspecs.API_VERSION}; install matching versions"
            )
        manager = pluggy.PluginManager("recognd")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin)
        manager.check_pending()
        hook, package = manager.hook, (origin, version)
        extractors = _offers(hook.recognd_extractors(), Extractor, self.extractors, *package)
        detectors = _offers(hook.recognd_detectors(), Detector, self.detectors, *package)
        sources = _offers(hook.recognd_sources(), Source, self.sources, *package)
        if not (extractors or detectors or sources):
            raise RecogndError("it offers nothing; does its hook have @hookimpl, and a `return`?")
        self.sources |= sources
        self.extractors |= extractors
        self.detectors |= detectors


def load_plugins() -> Plugins:
    plugins = Plugins()
    # Bundled plugins go first, so that a newcomer cannot take one's name.
    for entry in sorted(entry_points(group="recognd"), key=_is_third_party):
        package = _package(entry)
        try:
            with redirect_stdout(sys.stderr):  # a chatty import must not spoil --json
                plugins.register(Guard(f"plugin {entry.name}").load(entry.load), *package)
        except (Exception, SystemExit) as error:
            plugins.broken.append(BrokenPlugin(entry.name, *package, describe(error)))
    return plugins


def _is_third_party(entry: EntryPoint) -> tuple[bool, str]:
    return _package(entry)[0] != "recognd", entry.name


def _package(entry: EntryPoint) -> tuple[str, str]:
    metadata = entry.dist.metadata if entry.dist else None
    return (metadata["Name"], metadata["Version"]) if metadata else ("", "")


def _offers(
    results: Iterable[Iterable[Any]],
    base: Any,
    taken: dict[str, Offer[C]],
    origin: str,
    version: str,
) -> dict[str, Offer[C]]:
    offers: dict[str, Offer[C]] = {}
    for factory in (factory for result in results for factory in result):
        if not (isinstance(factory, type) and issubclass(factory, base)):
            raise RecogndError(f"it offers {factory!r}, which is not a subclass of {base.__name__}")
        name = getattr(factory, "name", None)
        if not (isinstance(name, str) and name.replace("-", "_").isidentifier()):
            raise RecogndError(f"{factory.__name__} needs a `name` of letters, digits, _ and -")
        if rival := (taken | offers).get(name):
            raise RecogndError(f"the name {name!r} is already taken by {rival.origin}")
        schema = getattr(factory, "options", None)
        if not (isinstance(schema, type) and issubclass(schema, Options)):
            raise RecogndError(f"{factory.__name__}.options must be a subclass of Options")
        offers[name] = Offer(factory, origin, version)
    return offers
