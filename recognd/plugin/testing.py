"""`recognd plugins check`, for a plugin's own tests."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recognd.conformance.checks import check, installed
from recognd.conformance.report import Report
from recognd.plugin.types import Context, Detector, Extractor, LivenessCheck, Runtime, Source
from recognd.protocol.errors import PluginFault

__all__ = ["PluginFault", "Report", "check_plugin"]


def check_plugin(
    plugin: str | type[Extractor | Detector | Source | LivenessCheck | Runtime],
    *,
    options: Mapping[str, Any] | None = None,
    models_dir: Path = Path(),
    address: str = "",
) -> Report:
    """Check a class, or an installed plugin by name, and raise `PluginFault` if it fails.

    `options` stands for its `[plugins.NAME]` table: the user's settings are not read.
    `address` is a source's address, or a runtime's device.
    """
    factory = installed(plugin) if isinstance(plugin, str) else plugin
    return check(factory, Context(models_dir, options or {}), address)
