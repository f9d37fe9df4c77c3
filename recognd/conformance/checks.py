"""Choosing the checks for a plugin, and the sample faces that they use."""

from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path

from recognd.conformance.detector import check_detector
from recognd.conformance.extractor import check_extractor
from recognd.conformance.liveness import check_liveness
from recognd.conformance.report import Report
from recognd.conformance.runtime import check_runtime
from recognd.conformance.source import check_source
from recognd.evaluation.survey import Shot, sample_shots
from recognd.host.loader import Plugins, load_plugins
from recognd.plugin.types import (
    Component,
    Context,
    Detector,
    Extractor,
    LivenessCheck,
    Runtime,
    Source,
)
from recognd.recognition.stages import Stages
from recognd.settings import Settings
from recognd.vision import samples

SAMPLE_PEOPLE = 20


def installed(name: str) -> type[Component]:
    return load_plugins().choose(Component, name).factory


def check(
    factory: type[Component],
    context: Context,
    address: str,
    on_pass: Callable[[str], None] = lambda check: None,
) -> Report:
    """Raise `PluginFault` at the first check that fails."""
    report = Report(factory.name, on_pass=on_pass)
    if issubclass(factory, Extractor):
        check_extractor(factory, context, _shots(context.models_dir), report)
    elif issubclass(factory, Detector):
        check_detector(factory, context, report)
    elif issubclass(factory, LivenessCheck):
        check_liveness(factory, context, report)
    elif issubclass(factory, Runtime):
        check_runtime(factory, context, address or "cpu", report)
    else:
        assert issubclass(factory, Source)
        check_source(factory, context, address, report)
    return report


@cache
def _shots(models_dir: Path) -> list[Shot]:
    """Align the samples with the detector that `auto` would choose."""
    settings = Settings(state_dir=models_dir, runtime_dir=models_dir, models_dir=models_dir)
    finder = Stages(settings, Plugins([*load_plugins().of(Detector).values()])).finder
    shots = sample_shots(finder, lambda done, total: None)
    return list(islice(shots, SAMPLE_PEOPLE * len(samples.PHOTOS)))
