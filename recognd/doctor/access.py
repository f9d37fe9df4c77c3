"""Whether the service can use its files, and whether anyone else can."""

import re
import stat
from collections.abc import Iterator
from pathlib import Path

from recognd.daemon.folders import exposures, state_paths
from recognd.daemon.network import OPEN_TO_ALL
from recognd.doctor.findings import Finding, hint, ok, problem
from recognd.settings import Settings, locations

TOPIC = "permissions"


def examine(settings: Settings, config: Path | None) -> Iterator[Finding]:
    findings = [*_state(settings), *_settings_file(settings, config)]
    yield from findings or [ok(TOPIC, f"the gallery in {settings.state_dir} is private")]
    if settings.network.listen and not settings.network.allowed_keys:
        fact = OPEN_TO_ALL.format(address=settings.network.listen)
        yield hint(TOPIC, fact, "Set allowed_keys under [network], or use the Unix socket.")


def _state(settings: Settings) -> Iterator[Finding]:
    folder = settings.state_dir
    for path, mode in exposures(settings).items():
        yield problem(TOPIC, f"{path} is open to other accounts", f"Run `chmod {mode:o} {path}`.")
    owner = folder.stat().st_uid if folder.exists() else 0
    models = [*folder.glob("models"), *folder.glob("models/*")]
    models = [path for path in models if not path.stat().st_mode & stat.S_IROTH]
    for path in (*state_paths(settings), *folder.glob("extractors/*"), *models):
        if owner and path.stat().st_uid != owner:
            yield problem(
                TOPIC,
                f"{path} belongs to another account than its folder, so the daemon cannot use it",
                f"Run `sudo chown --reference={folder} {path}`.",
            )


def _settings_file(settings: Settings, config: Path | None) -> Iterator[Finding]:
    if config is None:
        return
    status, cameras = config.stat(), settings.cameras.values()
    addresses = (settings.fleet.url, *(camera.source for camera in cameras))
    has_password = any(each.password for each in (settings.mqtt, settings.fleet, *cameras)) or any(
        re.search(r"://.*:.*@|password=", str(address)) for address in addresses
    )
    if has_password and status.st_mode & stat.S_IROTH:
        fact = f"{config} holds a password, and every account can read it"
        yield hint(TOPIC, fact, f"Run `chmod o= {config}`.")
    for_group = status.st_gid != 0 and status.st_mode & stat.S_IRGRP
    for_root_alone = status.st_uid == 0 and not (for_group or status.st_mode & stat.S_IROTH)
    if locations.is_system_config(config) and for_root_alone:
        advice = f"Run `sudo chown root:recognd {config} && sudo chmod 640 {config}`."
        yield problem(TOPIC, f"the service cannot read {config}", advice)
