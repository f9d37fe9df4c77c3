"""Every installed plugin, and whether it could work with the present settings."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import replace

from recognd.host.guard import Guard, GuardedDetector
from recognd.host.loader import Plugins
from recognd.host.options import context_for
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
    for kind, offers, attempt in (
        ("detector", plugins.detectors, _try_detector),
        ("extractor", plugins.extractors, _try_extractor),
        ("source", plugins.sources, _try_source),
    ):
        for name, offer in offers.items():
            state: State
            try:
                reason = attempt(name, settings, plugins)
                state = "uncalibrated" if reason else "ready"
            except RecogndError as error:
                state, reason = "unusable", str(error)
            yield Entry(name, kind, offer.origin, offer.version, state, reason)
    for plugin in plugins.broken:
        yield Entry(plugin.name, None, plugin.origin, plugin.version, "unusable", plugin.reason)


def _try_detector(name: str, settings: Settings, plugins: Plugins) -> str | None:
    GuardedDetector(plugins.detectors[name].factory, context_for(settings, name))
    return None


def _try_extractor(name: str, settings: Settings, plugins: Plugins) -> str | None:
    """Load it as the daemon would, but alone. Return why it would name nobody."""
    tables = {name: settings.plugins.get(name, {})}
    alone = Plugins({name: plugins.extractors[name]}, plugins.detectors)
    stages = Stages(replace(settings, recognition=Recognition(), plugins=tables), alone)
    if name not in stages.extractors:
        raise RecogndError(stages.unused[name])
    return stages.unused.get(name)


def _try_source(name: str, settings: Settings, plugins: Plugins) -> str | None:
    factory = plugins.sources[name].factory
    context_for(settings, name).options(factory.options)
    Guard(f"source {name}").load(factory.probe)
    return None
