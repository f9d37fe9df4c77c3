"""Being the only daemon in its folders, and noticing if they are taken from under it."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from recognd.daemon.folders import SOCKETS
from recognd.daemon.gate import inner_path
from recognd.daemon.notify import still_starting
from recognd.gallery.lock import LOCK_NAME
from recognd.protocol import wire
from recognd.protocol.errors import NotRunning, RecogndError
from recognd.settings import Settings
from recognd.system.files import try_lock

log = logging.getLogger(__name__)

WAITING = "waiting for a command to finish with the gallery"


class Claims:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._locks: dict[Path, IO[bytes]] = {}
        self._files: dict[Path, os.stat_result] = {}

    def lock(self) -> None:
        """A second bind to a socket's path would silently take over from the first."""
        runtime_dir, state_dir = self._settings.runtime_dir, self._settings.state_dir
        for path in (runtime_dir / "sockets.lock", state_dir / "daemon.lock"):
            if not self._take(path):
                raise RecogndError(f"another recognd is already running in {path.parent}")
        with suppress(NotRunning):  # its lock may have been tidied away
            wire.check_listening(runtime_dir / wire.EVENTS_SOCKET)
            raise RecogndError(f"another recognd is already running in {runtime_dir}")
        if not self._take(state_dir / LOCK_NAME):
            log.info(WAITING)
            while not self._take(state_dir / LOCK_NAME):
                still_starting(WAITING)
                time.sleep(0.1)

    def watch(self) -> None:
        """Note the gallery and the sockets, now that they are open."""
        sockets = [self._settings.runtime_dir / name for name in SOCKETS]
        paths = [self._settings.gallery_file, *sockets, *map(inner_path, sockets)]
        self._files = {path: path.stat() for path in paths}

    def check(self) -> None:
        """Take a lost lock again. Without any other file, it would serve what nobody can reach."""
        for path, held in self._files.items():
            if not _is_still(path, held):
                lost = path if os.path.lexists(path.parent) else path.parent
                raise RecogndError(f"{lost} was removed or replaced; start recognd again")
        for path, lock in self._locks.items():
            if not _is_still(path, os.fstat(lock.fileno())) and self._take(path):
                lock.close()
                log.warning("%s was removed or replaced, and has been locked again", path)

    def close(self) -> None:
        for lock in self._locks.values():
            lock.close()

    def _take(self, path: Path) -> bool:
        if lock := try_lock(path):
            self._locks[path] = lock
        return lock is not None


def _is_still(path: Path, held: os.stat_result) -> bool:
    with suppress(OSError):
        return os.path.samestat(held, path.stat())
    return False
