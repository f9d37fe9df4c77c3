"""How other threads wake the main loop and hand it work."""

import socket
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


class Mailbox:
    def __init__(self) -> None:
        self._calls: deque[Callable[[], object]] = deque()
        self.reader, self.writer = socket.socketpair()
        self.reader.setblocking(False)
        self.writer.setblocking(False)

    def wake(self) -> None:
        with suppress(BlockingIOError):  # full, so the loop has been woken already
            self.writer.send(b"\0")

    def post(self, call: Callable[[], object]) -> None:
        self._calls.append(call)
        self.wake()

    def ask(self, call: Callable[[], T]) -> T:
        """Post a call, and wait for its result."""
        future: Future[T] = Future()
        self.post(lambda: settle(future, call))
        return future.result()

    def deliver(self) -> None:
        """Make the posted calls, in order, on this thread."""
        with suppress(BlockingIOError):
            self.reader.recv(4096)
        while self._calls:
            self._calls.popleft()()


def settle(future: Future[T], call: Callable[[], T]) -> None:
    try:
        future.set_result(call())
    except Exception as error:
        future.set_exception(error)
