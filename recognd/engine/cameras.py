"""Putting together what a camera's settings ask for: its source, its pipeline and its dozing."""

from collections.abc import Callable, Collection
from functools import partial

from recognd import settings
from recognd.capture.addresses import without_secrets
from recognd.capture.camera import Opener
from recognd.capture.correction import Correction
from recognd.capture.feed import Doze, Feed, PluginFeed
from recognd.capture.sources import open_source
from recognd.host.guard import GuardedSource
from recognd.host.loader import Plugins
from recognd.host.options import context_for
from recognd.plugin import Source
from recognd.protocol.errors import Code, RecogndError, Unavailable
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages
from recognd.recognition.strangers import Strangers
from recognd.recognition.visit import Visit
from recognd.settings.file import password_of, suggestion
from recognd.vision.scene import Scene
from recognd.vision.zone import Zone


def source_opener(config: settings.Settings, plugins: Plugins, name: str) -> Opener:
    """Check what can be checked of a camera without opening it, and return how to open it."""
    require_camera(name, config.cameras)
    options = config.cameras[name]
    if options.is_push:
        return partial(_refuse, "its stills are submitted to a running daemon")
    password_of(options)
    scheme, colon, address = str(options.source).partition(":")
    if scheme not in plugins.of(Source):
        if not colon or scheme.startswith("/") or address.startswith("//") or scheme == "opencv":
            return partial(open_source, options)
        for broken in plugins.broken:
            if broken.name == scheme:  # no fault of the settings: the other cameras go on
                return partial(_refuse, f"source {scheme} failed: {broken.reason}")
    factory, context = plugins.choose(Source, scheme).factory, context_for(config, scheme)
    redact, correction = partial(without_secrets, camera=options), Correction.of(options)
    return lambda doze: PluginFeed(GuardedSource(factory, context, address, redact), correction)


def require_camera(name: str, cameras: Collection[str]) -> None:
    if name not in cameras:
        problem = f"no camera is called {name!r}{suggestion(name, cameras)}"
        raise RecogndError(problem, Code.NOT_FOUND)


def zone_of(options: settings.Camera) -> Zone:
    return Zone(options.zone, options.ignore)


def doze_of(options: settings.Camera) -> Doze | None:
    return Doze(Scene(options.smallest_face, zone_of(options)).changed) if options.doze else None


def pipeline_of(
    name: str,
    options: settings.Camera,
    stages: Stages,
    matcher: Matcher,
    strangers: Strangers | None = None,
    on_departure: Callable[[Visit], None] = lambda visit: None,
) -> Pipeline:
    zone = zone_of(options)
    return Pipeline(
        name,
        stages,
        matcher,
        options.smallest_face,
        None,
        on_departure,
        zone,
        strangers,
        options.liveness,
    )


def _refuse(reason: str, doze: Doze | None) -> Feed:
    raise Unavailable(reason)
