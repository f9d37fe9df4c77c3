"""The events sockets."""

import logging
import time
from collections.abc import Iterable
from contextlib import ExitStack

import msgpack
import zmq

from recognd.daemon.envelope import Envelope
from recognd.daemon.network import OPEN_TO_ALL, Endpoint, listening
from recognd.daemon.sockets import bind_ipc
from recognd.protocol import wire
from recognd.recognition.pipeline import Event
from recognd.settings import Settings

log = logging.getLogger(__name__)

BACKLOG = 1000
"""Events held for each slow subscriber. Later ones are dropped, which shows as a gap in `seq`."""
MAX_SUBSCRIPTION_BYTES = 1024


class Publisher:
    def __init__(
        self,
        context: "zmq.Context[zmq.Socket[bytes]]",
        settings: Settings,
        endpoint: Endpoint | None = None,
    ) -> None:
        self.envelope = Envelope(settings.device)
        with ExitStack() as stack:
            self.sockets = [stack.enter_context(_events_socket(context))]
            bind_ipc(self.sockets[0], settings.runtime_dir / wire.EVENTS_SOCKET, mode=0o660)
            if endpoint:
                self.sockets.append(_events_socket(context))
                stack.enter_context(listening(self.sockets[1], endpoint))
                if not endpoint.secret_key:
                    log.warning(OPEN_TO_ALL.format(address=endpoint.address))
            self._open = stack.pop_all()

    def publish(self, events: Iterable[Event]) -> None:
        """Send events whose `time` is on the monotonic clock."""
        for event in events:
            event = self.envelope.wrap(event | {"time": unix_time(event["time"])})
            frames = [wire.topic_of(event).encode(), msgpack.packb(event)]
            for socket in self.sockets:
                socket.send_multipart(frames)

    def has_newcomer(self, socket: "zmq.Socket[bytes]") -> bool:
        """Read a socket's waiting subscriptions, and return whether there were any."""
        subscribed = False
        for _ in range(BACKLOG):
            if not socket.poll(0):
                break
            subscribed |= socket.recv().startswith(b"\1")
        return subscribed

    def close(self) -> None:
        self._open.close()


def unix_time(monotonic: float) -> float:
    return round(monotonic + time.time() - time.monotonic(), 3)


def _events_socket(context: "zmq.Context[zmq.Socket[bytes]]") -> "zmq.Socket[bytes]":
    socket = context.socket(zmq.XPUB)
    socket.set(zmq.XPUB_VERBOSE, 1)
    socket.set(zmq.SNDHWM, BACKLOG)
    socket.set(zmq.MAXMSGSIZE, MAX_SUBSCRIPTION_BYTES)
    socket.set(zmq.TCP_KEEPALIVE, 1)
    socket.set(zmq.LINGER, 300)  # long enough to deliver the last departures
    return socket
