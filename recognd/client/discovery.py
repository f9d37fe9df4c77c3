"""Finding the daemon's sockets when the caller does not say where they are."""

import os
from pathlib import Path

from recognd.protocol.errors import RecogndError
from recognd.protocol.wire import EVENTS_SOCKET


def find_runtime_dir(config: Path | None = None) -> Path:
    # Imported here: a client that is told its address needs neither these nor their libraries.
    from recognd.settings import locations
    from recognd.settings.file import load_settings, salvage_runtime_dir

    config = config or locations.find_config()
    if config == locations.SYSTEM_CONFIG and not os.access(locations.SYSTEM_CONFIG, os.R_OK):
        return locations.SYSTEM_RUNTIME  # it may hold passwords, so subscribers cannot read it
    try:
        return load_settings(config).runtime_dir
    except RecogndError:  # a daemon that started before the mistake was made is still running
        if config and ((folder := salvage_runtime_dir(config)) / EVENTS_SOCKET).exists():
            return folder
        raise
