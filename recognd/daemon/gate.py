"""A Unix socket in front of a ZeroMQ one, which sets the two limits that libzmq lacks.

libzmq accepts clients until descriptors run out, and then aborts. It also holds every frame of a
message, however many, before it shows the first. The framing is ZMTP 3 (rfc.zeromq.org/spec/37).
"""

import logging
import os
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import zmq

from recognd.protocol import wire
from recognd.protocol.errors import RecogndError

log = logging.getLogger(__name__)

GREETING_BYTES = 64
MORE, LONG, COMMAND = 1, 2, 4
MAX_ROUTING_FRAMES = 3
MAX_ROUTING_BYTES = 255
CHUNK = 1 << 18
SECONDS_TO_FLUSH = 0.3


class Gate:
    def __init__(
        self, inner: "zmq.Socket[bytes]", path: Path, mode: int, clients: int, signs: bool = False
    ) -> None:
        """Clients beyond the number given are not served until another leaves.

        If it `signs`, each message gets a first frame with the client's uid, from the kernel.
        """
        self._signs = signs
        self._path, self._inner_path = path, inner_path(path)
        self._largest_frame = int(inner.get(zmq.MAXMSGSIZE))
        self._clients, self._places = clients, threading.Semaphore(clients)
        self._relays: set[threading.Thread] = set()
        self._listener = socket.socket(socket.AF_UNIX)
        with _creating(self._inner_path, 0o600):
            inner.bind(wire.ipc_address(self._inner_path))
        with _creating(path, mode):
            self._listener.bind(str(path))
        self._listener.listen()
        _start(self._admit)

    def close(self) -> None:
        """Stop listening. Once the ZeroMQ socket is closed, its last messages still get out."""
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        deadline = time.monotonic() + SECONDS_TO_FLUSH
        for relay in self._relays.copy():
            relay.join(max(deadline - time.monotonic(), 0))

    def _admit(self) -> None:
        while self._listener.fileno() >= 0:
            if not self._places.acquire(timeout=1):
                log.warning("%s has %d clients; more must wait", self._path, self._clients)
                self._places.acquire()
            try:
                _start(self._relay, self._listener.accept()[0])
            except (OSError, RuntimeError):  # closed, or out of descriptors or threads
                self._places.release()
                time.sleep(0.1)

    def _relay(self, client: socket.socket) -> None:
        self._relays.add(threading.current_thread())
        with suppress(OSError, RuntimeError), client, socket.socket(socket.AF_UNIX) as inner:
            inner.connect(str(self._inner_path))
            signature = _signature(client) if self._signs else b""
            inward = _start(_pour, _trimmed(client, self._largest_frame, signature), inner)
            _pour(iter(lambda: inner.recv(CHUNK), b""), client)
            inward.join()
        self._relays.discard(threading.current_thread())
        self._places.release()


def inner_path(path: Path) -> Path:
    """Name the private socket behind a public one."""
    return path.with_name(f".{path.stem}")


def _signature(client: socket.socket) -> bytes:
    peer = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    uid = b"%d" % struct.unpack("iII", peer)[1]
    return bytes([MORE, len(uid)]) + uid


def _trimmed(client: socket.socket, largest_frame: int, signature: bytes) -> Iterator[bytes]:
    """Yield what a client sends. A message loses its surplus frames, and then its content."""
    greeting = b""
    while len(greeting) < GREETING_BYTES:  # the two ends take turns over it
        yield (part := client.recv(GREETING_BYTES - len(greeting)))
        greeting += part
        if not part or greeting[10:11] in (b"\0", b"\1", b"\2"):  # an older ZMTP
            return
    routing, spoiled = 0, False
    while flags := client.recv(1):
        length = client.recv(8 if flags[0] & LONG else 1, socket.MSG_WAITALL)
        if (size := int.from_bytes(length)) > largest_frame:
            return
        if signature and not (routing or flags[0] & COMMAND):
            yield signature
        if more := flags[0] & MORE:
            routing += 1
            spoiled |= routing > MAX_ROUTING_FRAMES or size > MAX_ROUTING_BYTES
        if not spoiled:
            yield flags + length
        while size and (part := client.recv(min(size, CHUNK), socket.MSG_WAITALL)):
            size -= len(part)
            if not spoiled:
                yield part
        if spoiled and not more:
            yield bytes(2)
        if not more:
            routing, spoiled = 0, False


def _pour(chunks: Iterator[bytes], target: socket.socket) -> None:
    with suppress(OSError):
        for chunk in chunks:
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)  # which ends the other direction too


def _start(job: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=job, args=arguments, name="gate", daemon=True)
    thread.start()
    return thread


@contextmanager
def _creating(path: Path, mode: int) -> Iterator[None]:
    previous = os.umask(0o777 & ~mode)  # a chmod afterwards would leave a moment open to all
    try:
        path.unlink(missing_ok=True)
        yield
    except (OSError, zmq.ZMQError) as error:
        raise RecogndError(f"cannot listen at {path}: {error.strerror}") from None
    finally:
        os.umask(previous)
