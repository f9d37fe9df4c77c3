"""Claiming the daemon's folders and binding its Unix sockets."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import zmq

from recognd.daemon.notify import still_starting
from recognd.gallery.lock import try_gallery_lock
from recognd.protocol import wire
from recognd.protocol.errors import NotRunning, RecogndError
from recognd.settings import Settings
from recognd.system.files import try_lock

log = logging.getLogger(__name__)


@contextmanager
def sole_daemon(settings: Settings) -> Iterator[None]:
    """Hold the locks: a second bind to an ipc path would silently take over from the first."""
    with ExitStack() as locks:
        for path in (settings.runtime_dir / "sockets.lock", settings.state_dir / "daemon.lock"):
            lock = try_lock(path)
            if lock is None:
                raise RecogndError(f"another recognd is already running in {path.parent}")
            locks.enter_context(lock)
        with suppress(NotRunning):  # its lock may have been tidied away
            wire.check_listening(settings.runtime_dir / wire.EVENTS_SOCKET)
            raise RecogndError(f"another recognd is already running in {settings.runtime_dir}")
        if (lock := try_gallery_lock(settings)) is None:
            log.info("waiting for a command to finish with the gallery")
        while lock is None:
            still_starting("waiting for a command to finish with the gallery")
            time.sleep(0.1)
            lock = try_gallery_lock(settings)
        locks.enter_context(lock)
        yield


def bind_ipc(socket: "zmq.Socket[bytes]", path: Path, mode: int) -> None:
    previous = os.umask(0o777 & ~mode)  # a chmod afterwards would leave a moment open to all
    try:
        socket.bind(wire.ipc_address(path))
    except zmq.ZMQError as error:
        raise RecogndError(f"cannot listen at {path}: {error.strerror}") from None
    finally:
        os.umask(previous)
