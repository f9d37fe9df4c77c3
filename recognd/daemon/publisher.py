"""The events sockets."""

import logging
from contextlib import ExitStack

import msgspec
import zmq

from recognd.daemon.gate import Gate
from recognd.daemon.network import OPEN_TO_ALL, Endpoint, listening
from recognd.protocol import wire
from recognd.protocol.events import Event
from recognd.settings import Settings

log = logging.getLogger(__name__)

BACKLOG = 1000
"""Events held for each slow subscriber. Later ones are dropped, which shows as a gap in `seq`."""
MAX_SUBSCRIPTION_BYTES = 1024
MAX_SUBSCRIBERS = 200
"""Each takes three descriptors, and a process can count on having 1,024."""


class Publisher:
    def __init__(self, settings: Settings, endpoint: Endpoint | None = None) -> None:
        with ExitStack() as stack:
            last = stack.enter_context(ExitStack())  # closed once ZeroMQ has sent all that it holds
            self.context: zmq.Context[zmq.Socket[bytes]] = stack.enter_context(zmq.Context())
            self.sockets = [stack.enter_context(_events_socket(self.context))]
            path = settings.runtime_dir / wire.EVENTS_SOCKET
            last.callback(Gate(self.sockets[0], path, 0o660, MAX_SUBSCRIBERS).close)
            if endpoint:
                self.sockets.append(_events_socket(self.context))
                stack.enter_context(listening(self.sockets[1], endpoint))
                if not endpoint.secret_key:
                    log.warning(OPEN_TO_ALL.format(address=endpoint.address))
            self._open = stack.pop_all()

    def publish(self, event: Event) -> None:
        frames = [event.topic.encode(), msgspec.msgpack.encode(event)]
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


def _events_socket(context: "zmq.Context[zmq.Socket[bytes]]") -> "zmq.Socket[bytes]":
    socket = context.socket(zmq.XPUB)
    socket.set(zmq.XPUB_VERBOSE, 1)
    socket.set(zmq.SNDHWM, BACKLOG)
    socket.set(zmq.MAXMSGSIZE, MAX_SUBSCRIPTION_BYTES)
    socket.set(zmq.TCP_KEEPALIVE, 1)
    socket.set(zmq.LINGER, 300)  # long enough to deliver the last departures
    return socket
