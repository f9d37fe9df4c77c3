"""What both ends of the sockets agree on. docs/events.md and docs/control.md specify it."""

import os
import socket
from pathlib import Path

from recognd.protocol.errors import NotRunning, RecogndError

HEARTBEAT_SECONDS = 1.0
MAX_MESSAGE_BYTES = 64 * 2**20
MAX_SOCKET_PATH = 107
EVENTS_SOCKET = "events.sock"
CONTROL_SOCKET = "control.sock"


def ipc_address(path: Path) -> str:
    if len(os.fsencode(path)) > MAX_SOCKET_PATH:
        raise RecogndError(
            f"{path} is longer than a socket's {MAX_SOCKET_PATH} bytes; shorten runtime_dir"
        )
    return f"ipc://{path}"


def check_listening(path: Path) -> None:
    """Say why a socket cannot be reached, which ZeroMQ would only retry in silence."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except BlockingIOError:
            return  # listening, with a full queue
        except PermissionError:
            raise RecogndError(f"no permission to use {path}") from None
        except OSError:
            raise NotRunning(f"recognd is not running: nothing listens at {path}") from None
