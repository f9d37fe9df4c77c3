"""A Unix socket in front of a ZeroMQ one, which sets the two limits that libzmq lacks.

libzmq accepts clients until descriptors run out, and then aborts. It also takes messages of any
number of frames. One thread relays for all the clients.
"""

import logging
import os
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector

import zmq

from recognd.daemon.framing import Trimmer
from recognd.protocol import wire
from recognd.protocol.errors import RecogndError

log = logging.getLogger(__name__)

CHUNK = 1 << 18
SECONDS_TO_FLUSH = 0.3
SECONDS_WITHOUT_DESCRIPTORS = 0.1
SECONDS_BETWEEN_WARNINGS = 60.0


class _End:
    """One of a relay's two sockets. It is read only when the other has nothing left to send."""

    other: "_End"

    def __init__(self, connection: socket.socket, trim: Callable[[bytes], bytes] = bytes) -> None:
        connection.setblocking(False)
        self.socket, self._trim, self._unsent = connection, trim, memoryview(b"")

    @property
    def awaited(self) -> int:
        return (0 if self.other._unsent else EVENT_READ) | (EVENT_WRITE if self._unsent else 0)

    def receive(self) -> bool:
        """Return whether the relay goes on."""
        try:
            chunk = self.socket.recv(CHUNK)
            self.other._unsent = memoryview(self._trim(chunk))
        except OSError as error:
            return isinstance(error, BlockingIOError)
        self.other.send()
        return bool(chunk)

    def send(self) -> None:
        try:
            self._unsent = self._unsent[self.socket.send(self._unsent) :] or memoryview(b"")
        except BlockingIOError:
            pass
        except OSError:  # what it sent before is still read, and then the relay ends
            self._unsent = memoryview(b"")
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)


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
        self._most_clients, self._clients = clients, 0
        self._is_open, self._admit_from, self._warn_from = True, 0.0, 0.0
        self._listener, self._selector = socket.socket(socket.AF_UNIX), DefaultSelector()
        with _creating(self._inner_path, 0o600):
            inner.bind(wire.ipc_address(self._inner_path))
        with _creating(path, mode):
            self._listener.bind(str(path))
        self._listener.listen()
        self._thread = threading.Thread(target=self._serve, name="gate", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop listening. Once the ZeroMQ socket is closed, its last messages still get out."""
        self._listener.shutdown(socket.SHUT_RDWR)  # which wakes the thread
        self._is_open = False
        self._thread.join(SECONDS_TO_FLUSH)

    def _serve(self) -> None:
        with self._listener, self._selector:
            while self._is_open or self._clients:
                pause = max(self._admit_from - time.monotonic(), 0)
                admits = self._is_open and self._clients < self._most_clients and not pause
                self._watch(self._listener, EVENT_READ if admits else 0)
                for key, events in self._selector.select(pause or None):
                    if key.data is None:
                        self._admit()
                    elif key.data.socket.fileno() >= 0:
                        self._relay(key.data, events)

    def _admit(self) -> None:
        try:
            with ExitStack() as sockets:
                inner = sockets.enter_context(socket.socket(socket.AF_UNIX))
                client = sockets.enter_context(self._listener.accept()[0])
                inner.connect(str(self._inner_path))
                trimmer = Trimmer(self._largest_frame, _uid(client) if self._signs else b"")
                outside, inside = _End(client, trimmer), _End(inner)
                outside.other, inside.other = inside, outside
                sockets.pop_all()
        except OSError:  # closed, or out of descriptors
            self._admit_from = time.monotonic() + SECONDS_WITHOUT_DESCRIPTORS
            return
        self._clients += 1
        self._relay(outside, 0)
        if self._clients == self._most_clients and time.monotonic() >= self._warn_from:
            self._warn_from = time.monotonic() + SECONDS_BETWEEN_WARNINGS
            log.warning("%s has %d clients; more must wait", self._path, self._clients)

    def _relay(self, end: _End, events: int) -> None:
        if events & EVENT_WRITE:
            end.send()
        goes_on = end.receive() if events & end.awaited & EVENT_READ else True
        for each in (end, end.other):
            self._watch(each.socket, each.awaited if goes_on else 0, each)
            if not goes_on:
                each.socket.close()
        self._clients -= not goes_on

    def _watch(self, connection: socket.socket, events: int, end: _End | None = None) -> None:
        key = self._selector.get_map().get(connection.fileno())
        if events != (key.events if key else 0):
            if key:
                self._selector.unregister(connection)
            if events:
                self._selector.register(connection, events, end)


def inner_path(path: Path) -> Path:
    """Name the private socket behind a public one."""
    return path.with_name(f".{path.stem}")


def _uid(client: socket.socket) -> bytes:
    peer = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return b"%d" % struct.unpack("iII", peer)[1]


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
