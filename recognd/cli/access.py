"""How commands reach the gallery: through the daemon if it is running, otherwise directly."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recognd.protocol.errors import NotRunning, RecogndError

if TYPE_CHECKING:
    from recognd.client import Control
    from recognd.settings import Settings

LOCK_PATIENCE = 600.0


def settings_of(config: Path | None) -> "Settings":
    """No command sees the state halfway through a restore that was cut short."""
    from recognd.backup import pending
    from recognd.gallery.lock import try_gallery_lock
    from recognd.settings.file import load_settings

    settings = load_settings(config)
    if pending.is_unsettled(settings.state_dir) and (lock := try_gallery_lock(settings)):
        with lock:
            pending.settle(settings.state_dir)
    return settings


def daemon_control(config: Path | None) -> "Control":
    """For requests that only a running daemon can answer."""
    from recognd.client import Control
    from recognd.client.discovery import find_runtime_dir

    return Control(find_runtime_dir(config))


def is_running(settings: "Settings") -> bool:
    from recognd.protocol import wire

    try:
        wire.check_listening(settings.runtime_dir / wire.CONTROL_SOCKET)
    except NotRunning:
        return False
    return True


def reload_if_running(config: Path | None) -> None:
    """Put new models or calibrations to use."""
    if is_running(settings_of(config)):
        daemon_control(config).reload()


@contextmanager
def gallery_control(config: Path | None) -> Iterator["Control"]:
    with gallery_lock(settings := settings_of(config)) as is_held:
        if is_held:
            from recognd.cli.offline import OfflineControl

            with closing(OfflineControl(settings)) as control:
                yield control
        else:
            yield daemon_control(config)


@contextmanager
def gallery_lock(settings: "Settings") -> Iterator[bool]:
    """Yield whether this process holds it. If not, the daemon does."""
    from recognd.backup import pending
    from recognd.gallery.lock import try_gallery_lock

    for attempt in range(int(LOCK_PATIENCE * 10)):
        running = is_running(settings)
        # The lock decides: a daemon at this socket that does not hold it has another gallery.
        if lock := try_gallery_lock(settings):
            with lock:
                pending.settle(settings.state_dir)
                yield True
            return
        if running:
            pending.clear_abandoned(settings.state_dir)
            yield False
            return
        if attempt == 20:
            click.echo(f"waiting for another recognd that is using {settings.state_dir}", err=True)
        time.sleep(0.1)
    raise RecogndError(f"another recognd is still using {settings.state_dir}")
