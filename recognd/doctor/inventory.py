"""Every installed plugin, and whether it could work with the present settings."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from recognd.host.guard import Guard, GuardedDetector
from recognd.host.loader import Offer, Plugins
from recognd.host.options import context_for
from recognd.host.runtimes import placed, placement_of, runtime_of
from recognd.plugin import Detector, Extractor, Runtime, Source
from recognd.protocol.errors import RecogndError
from recognd.recognition.stages import Stages
from recognd.settings import Recognition, Settings

State = Literal["ready", "uncalibrated", "unusable"]


class Entry(NamedTuple):
    name: str
    kind: str | None
    """None if the plugin did not load far enough to say."""
    origin: str
    version: str
    state: State
    reason: str | None


def inventory(settings: Settings, plugins: Plugins) -> Iterator[Entry]:
    for offer in sorted(plugins.offers, key=lambda offer: offer.factory.kind):
        factory = offer.factory
        state: State
        try:
            reason = _attempt(offer, settings, plugins)
            state = "uncalibrated" if reason else "ready"
        except RecogndError as error:
            state, reason = "unusable", str(error)
        yield Entry(factory.name, factory.kind, offer.origin, offer.version, state, reason)
    for plugin in plugins.broken:
        yield Entry(plugin.name, None, plugin.origin, plugin.version, "unusable", plugin.reason)


def _attempt(offer: Offer[Any], settings: Settings, plugins: Plugins) -> str | None:
    """Load it as the daemon would, but alone. Return why it would name nobody."""
    factory, name = offer.factory, offer.factory.name
    context, guard = context_for(settings, name), Guard(name)
    if issubclass(factory, Extractor):
        tables = {key: settings.plugins.get(key, {}) for key in (name, settings.inference.runtime)}
        alone = Plugins([offer, *plugins.of(Detector).values(), *plugins.of(Runtime).values()])
        stages = Stages(
            replace(settings, recognition=Recognition(), plugins=tables), alone, unfinished=True
        )
        if name not in stages.extractors:
            raise RecogndError(stages.unused[name])
        return stages.unused.get(name)
    context.options(factory.options)
    if issubclass(factory, Source):
        guard.load(factory.probe)
    elif issubclass(factory, Runtime):
        if name == settings.inference.runtime:
            placement_of(settings, plugins)
        runtime_of(factory, context)
    else:
        with placed(placement_of(settings, plugins)):
            if issubclass(factory, Detector):
                GuardedDetector(factory, context)
            else:
                guard.load(lambda: factory(context))
    return None
