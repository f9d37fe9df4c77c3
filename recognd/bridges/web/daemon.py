"""Asking the daemon on callers' behalf. They queue here, where no camera waits behind them."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool

from recognd.client import Code, Control, RecogndError
from recognd.client.control import PROMPT
from recognd.protocol import cameras, status
from recognd.protocol.audit import OnBehalf
from recognd.protocol.requests import R, Request

T = TypeVar("T")

MAX_WAIT = 15.0
BETWEEN_FRAMES = (cameras.Preview, cameras.Snapshot, status.Status)
"""What the daemon answers on the thread that runs the cameras' pipelines."""
CREDENTIAL = ContextVar[str]("credential")
"""That of the request being served."""


class CallersControl(Control):
    """Asks in the caller's name, so that the audit has that, and not this process's account."""

    def _exchange(self, message: bytes, timeout: float | None) -> bytes:
        request = OnBehalf(CREDENTIAL.get(), msgspec.Raw(message))
        return super()._exchange(msgspec.msgpack.encode(request), timeout)


class Room:
    """Admits so many callers, and turns the next away at once."""

    def __init__(self, places: int) -> None:
        self._free = places

    @contextmanager
    def place(self) -> Iterator[None]:
        if not self._free:
            raise _busy()
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1


class Lane:
    def __init__(self, at_once: int, waiting: int) -> None:
        self._turns, self._room = asyncio.Semaphore(at_once), Room(at_once + waiting)

    async def run(self, job: Callable[[], T]) -> T:
        try:
            with self._room.place():
                async with asyncio.timeout(MAX_WAIT) as patience, self._turns:
                    patience.reschedule(None)
                    return await run_in_threadpool(job)
        except TimeoutError:
            raise _busy() from None


def _busy() -> RecogndError:
    return RecogndError("too many requests at once; try again", Code.BUSY)


class Daemon:
    """Together the lanes take fewer places than the daemon has, so commands still get through."""

    def __init__(self, control: Control) -> None:
        self.control = control
        self.photos = Lane(2, 64)
        """One is decoded while the engine looks at another. Each can take hundreds of megabytes."""
        self.stills = Lane(1, 4)
        """A push camera's. Few may wait: old stills would pass for someone at the door."""
        self.live = Lane(1, 256)
        self.records = Lane(8, 256)
        self.captures = Room(2)
        """Each holds some seconds of a camera's frames."""

    async def ask(self, request: Request[R]) -> R:
        lane, timeout = (
            (self.live, PROMPT) if type(request) in BETWEEN_FRAMES else (self.records, None)
        )
        return await lane.run(lambda: self.control.ask(request, timeout))
