"""Where the settings file and recognd's folders are, unless the user says otherwise."""

import os
from pathlib import Path

import platformdirs

SYSTEM_CONFIG = Path("/etc/recognd/recognd.toml")
SYSTEM_STATE = Path("/var/lib/recognd")
SYSTEM_RUNTIME = Path("/run/recognd")
SERVICE_CREDENTIALS = Path("/run/credentials/recognd.service")
CREDENTIAL_STORE = Path("/etc/credstore")


def find_config() -> Path | None:
    """Return $RECOGND_CONFIG, else the user's own file, else the system service's."""
    if chosen := os.environ.get("RECOGND_CONFIG"):
        return Path(chosen)
    candidates = (platformdirs.user_config_path("recognd") / "recognd.toml", SYSTEM_CONFIG)
    return next((path for path in candidates if os.path.lexists(path)), None)


def is_system_config(config: Path | None) -> bool:
    return config is not None and os.path.realpath(config) == os.path.realpath(SYSTEM_CONFIG)


def find_credential(name: str) -> Path:
    """Outside a unit, `sudo recognd ...` looks where the service's own credentials are."""
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        return Path(folder, name)
    loaded = SERVICE_CREDENTIALS / name
    return loaded if loaded.exists() else CREDENTIAL_STORE / name


def cache_dir() -> Path:
    """systemd names one for the service."""
    return Path(os.environ.get("CACHE_DIRECTORY") or platformdirs.user_cache_path("recognd"))


def default_state_dir(config: Path | None) -> Path:
    return SYSTEM_STATE if is_system_config(config) else platformdirs.user_data_path("recognd")


def default_runtime_dir(config: Path | None) -> Path:
    if is_system_config(config):
        return SYSTEM_RUNTIME
    if os.environ.get("XDG_RUNTIME_DIR"):
        return platformdirs.user_runtime_path("recognd")
    # Without a login session there is no runtime folder, and one in /tmp could be anybody's.
    return platformdirs.user_state_path("recognd") / "run"
