"""Receiving events, blocking or with asyncio. Both reconnect by themselves."""

import os
import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

import zmq

from recognd.client.discovery import find_runtime_dir
from recognd.client.stream import Event, Silence, Stream
from recognd.protocol import wire
from recognd.protocol.errors import NotRunning, RecogndError
from recognd.protocol.events import Heartbeat, Presence

Address: TypeAlias = str | os.PathLike[str] | None
"""A runtime folder or a ZeroMQ address. With None, the settings give it."""

T = TypeVar("T")


class Keys(NamedTuple):
    """CURVE keys in Z85, for a daemon on the network."""

    server_public: str
    client_secret: str


class _Subscription:
    def __init__(
        self,
        address: Address = None,
        *,
        types: Collection[type[Event]] = (),
        cameras: Collection[str] = (),
        names: Collection[str] = (),
        keys: Keys | None = None,
        catch_up: bool = False,
    ) -> None:
        """With `catch_up`, a visit that was under way before it listened gets an `Identity`."""
        address = _events_address(address)
        self._stream = Stream(_several(types), _several(cameras), _several(names), catch_up)
        self._socket = self._new_socket()
        self._socket.set(zmq.LINGER, 0)
        # Without these, a peer that vanished from the network would never be dialled again.
        self._socket.set(zmq.TCP_KEEPALIVE, 1)
        self._socket.set(zmq.TCP_KEEPALIVE_IDLE, 5)
        self._socket.set(zmq.TCP_KEEPALIVE_INTVL, 2)
        self._socket.set(zmq.IPV6, address.startswith("tcp://["))
        self._socket.subscribe(b"")
        try:
            if keys:
                _use_keys(self._socket, keys)
            self._socket.connect(address)
        except (zmq.ZMQError, ValueError) as error:
            self.close()
            raise RecogndError(f"cannot subscribe to {address}: {error}") from None

    @property
    def present(self) -> list[Presence]:
        """Who is in view, as of the last event read. Empty while the daemon is silent."""
        return [visit for visit in self._stream.present.values() if self._stream.passes(visit)]

    @property
    def connected(self) -> bool:
        return self._stream.connected

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_socket(self) -> Any:
        return zmq.Context.instance().socket(zmq.SUB)


class Subscriber(_Subscription):
    """Iterate over it for events, for ever."""

    def receive(self, timeout: float | None = None) -> Event | None:
        """Return the next event, or None if none comes within `timeout` seconds."""
        stream, deadline = self._stream, _deadline(timeout)
        while not stream.waiting:
            if self._socket.poll(stream.patience(deadline)):
                stream.receive(self._socket.recv_multipart())
            elif _gives_up(stream, deadline):
                return None
        return stream.waiting.popleft()

    def __iter__(self) -> Iterator[Event]:
        while event := self.receive():
            yield event


class AsyncSubscriber(_Subscription):
    """Iterate over it with `async for`."""

    async def receive(self, timeout: float | None = None) -> Event | None:
        """Return the next event, or None if none comes within `timeout` seconds."""
        stream, deadline = self._stream, _deadline(timeout)
        while not stream.waiting:
            if await self._socket.poll(stream.patience(deadline)):
                stream.receive(await self._socket.recv_multipart())
            elif _gives_up(stream, deadline):
                return None
        return stream.waiting.popleft()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    async def __aiter__(self) -> AsyncIterator[Event]:
        while event := await self.receive():
            yield event

    def _new_socket(self) -> Any:
        import zmq.asyncio  # blocking clients are spared the import of asyncio

        return zmq.asyncio.Context.instance().socket(zmq.SUB)


def who_is_present(address: Address = None, *, keys: Keys | None = None) -> list[Presence]:
    """Return the open visits at this moment, or raise `NotRunning` if the daemon is silent."""
    with Subscriber(address, types=[Heartbeat, Silence], keys=keys) as subscriber:
        if isinstance(subscriber.receive(), Silence):
            raise NotRunning(f"no heartbeat from recognd at {_events_address(address)}")
        return subscriber.present


def _use_keys(socket: "zmq.Socket[bytes]", keys: Keys) -> None:
    try:
        socket.curve_serverkey = keys.server_public.encode()
        socket.curve_secretkey = keys.client_secret.encode()
        socket.curve_publickey = zmq.curve_public(keys.client_secret.encode())
    except (zmq.ZMQError, ValueError):
        raise ValueError("each key must be 40 characters of Z85") from None


def _events_address(address: Address) -> str:
    if isinstance(address, str) and "://" in address:
        return address
    path = Path(address or find_runtime_dir()).absolute() / wire.EVENTS_SOCKET
    with suppress(NotRunning):  # it may start later, but missing permission will not mend itself
        wire.check_listening(path)
    return wire.ipc_address(path)


def _several(wanted: Collection[T]) -> Collection[Any]:
    """Forgive `cameras="door"`, which would otherwise select the cameras d, o and r."""
    return [wanted] if isinstance(wanted, str | type) else wanted


def _deadline(timeout: float | None) -> float | None:
    return None if timeout is None else time.monotonic() + timeout


def _gives_up(stream: Stream, deadline: float | None) -> bool:
    stream.hear_nothing()
    return not stream.waiting and deadline is not None and time.monotonic() >= deadline
