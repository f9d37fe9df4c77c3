"""Handing each plugin its part of the settings."""

from recognd.host.loader import Plugins
from recognd.plugin.types import Arrays, Context
from recognd.protocol.errors import RecogndError
from recognd.settings import Settings
from recognd.settings.file import convert, suggestion


def context_for(settings: Settings, name: str, trained: Arrays | None = None) -> Context:
    table = settings.plugins.get(name, {})
    return Context(settings.models_dir, table, trained, settings.config_dir)


def check_plugin_tables(settings: Settings, plugins: Plugins) -> None:
    schemas = {factory.name: factory.options for factory in plugins.factories}
    for name, table in settings.plugins.items():
        if name in schemas:
            convert(table, schemas[name], settings.config_dir, f"plugins.{name}.")
        elif all(plugin.name != name for plugin in plugins.broken):
            raise RecogndError(f"[plugins.{name}]: no such plugin{suggestion(name, schemas)}")
