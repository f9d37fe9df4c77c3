"""Choosing where networks run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from recognd.host.guard import Guard
from recognd.host.loader import Plugins, load_plugins
from recognd.host.options import context_for
from recognd.plugin.inference import PLACEMENT, Placement
from recognd.plugin.types import Context, Runtime
from recognd.protocol.errors import PluginFault, RecogndError, Unavailable
from recognd.settings import Inference, Settings

DEFAULT = Inference()
_runtimes: dict[tuple[type[Runtime], str], Runtime] = {}


@contextmanager
def placed(placement: Placement | None) -> Iterator[None]:
    """Every `Network` that is made meanwhile runs there, or with None on the default runtime."""
    token = PLACEMENT.set(placement)
    try:
        yield
    finally:
        PLACEMENT.reset(token)


def placement_of(settings: Settings, plugins: Plugins) -> Placement | None:
    wanted = settings.inference
    if wanted == DEFAULT and DEFAULT.runtime not in plugins.of(Runtime):
        return None
    factory = plugins.choose(Runtime, wanted.runtime).factory
    return place(factory, context_for(settings, factory.name), wanted.device)


@cache
def default_placement() -> Placement:
    return place(load_plugins().choose(Runtime, DEFAULT.runtime).factory, Context(), DEFAULT.device)


def runtime_of(factory: type[Runtime], context: Context) -> Runtime:
    """There is one for each table of options, so that the same settings share their networks."""
    key = factory, repr(context.options(factory.options))
    if key not in _runtimes:
        _runtimes[key] = Guard(f"runtime {factory.name}").load(lambda: factory(context))
    return _runtimes[key]


def place(factory: type[Runtime], context: Context, device: str) -> Placement:
    device = device.lower()

    def refuse_missing_device() -> None:
        if device not in runtime.devices():
            others = ", ".join(sorted(runtime.devices())) or "none"
            raise Unavailable(f"it finds no device called {device!r}; it has {others}")

    try:
        runtime = runtime_of(factory, context)
        Guard(f"runtime {factory.name}").load(refuse_missing_device)
    except PluginFault as fault:
        raise RecogndError(f"the runtime {factory.name} is unusable: {fault}") from None
    return Placement(runtime, device)
