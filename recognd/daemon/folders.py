"""The daemon's folders: usable by it, and closed to everyone else."""

import logging
import os
import stat
from pathlib import Path

from recognd.gallery.lock import LOCK_NAME
from recognd.history import keeper
from recognd.protocol import wire
from recognd.protocol.errors import RecogndError
from recognd.settings import BadSetting, Settings

log = logging.getLogger(__name__)

SOCKETS = (wire.EVENTS_SOCKET, wire.CONTROL_SOCKET)


def check_folders(settings: Settings) -> None:
    """Raise if the daemon could not use its folders. Changes nothing."""
    for key, folder in (("state_dir", settings.state_dir), ("runtime_dir", settings.runtime_dir)):
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise BadSetting(key, f"{nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise BadSetting(key, f"cannot write in {nearest}")
    for path in (settings.runtime_dir / name for name in SOCKETS):
        wire.ipc_address(path)
        if path.exists() and not path.is_socket():  # ZeroMQ would replace it
            raise RecogndError(f"{path} is in the way, and is not a socket")


def state_paths(settings: Settings) -> list[Path]:
    """Not the whole of state_dir, where the user may keep other things too."""
    patterns = (
        f"{settings.gallery_file.name}*",
        f"{keeper.FILE_NAME}*",
        keeper.PICTURES_FOLDER,
        LOCK_NAME,
        "daemon.lock",
        "web.key",
        "tokens.json",
        "extractors",
    )
    return [path for pattern in patterns for path in settings.state_dir.glob(pattern)]


def exposures(settings: Settings) -> dict[Path, int]:
    """Return the paths that other accounts could read or tamper with, each with a safe mode."""
    barred = dict.fromkeys(state_paths(settings), stat.S_IRWXG | stat.S_IRWXO)
    for folder in (settings.state_dir, settings.runtime_dir):
        if folder.exists() and not folder.stat().st_mode & stat.S_ISVTX:
            barred[folder] = stat.S_IWOTH
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in barred if path.exists()}
    return {path: mode & ~barred[path] for path, mode in modes.items() if mode & barred[path]}


def make_private(settings: Settings) -> None:
    """A gallery that was copied in from a backup, say, arrives readable by everyone."""
    for path, mode in exposures(settings).items():
        try:
            path.chmod(mode)
        except OSError as error:
            problem = f"is open to other accounts, and cannot be closed: {error.strerror}"
            raise RecogndError(f"{path} {problem}") from None
        log.warning("%s was open to other accounts; its mode is now %o", path, mode)
