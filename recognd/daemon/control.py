"""The control socket: requests in, and replies out."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import msgspec
import zmq

from recognd.daemon.worker import MAX_WAITING, Worker
from recognd.engine.core import Engine
from recognd.engine.handlers import route_of
from recognd.engine.routes import Needs
from recognd.protocol import wire
from recognd.protocol.catalogue import decode_request
from recognd.protocol.errors import Code, RecogndError, describe

log = logging.getLogger(__name__)

MAX_CLIENTS = 64


class ControlServer:
    def __init__(
        self, context: "zmq.Context[zmq.Socket[bytes]]", engine: Engine, worker: Worker
    ) -> None:
        self.socket = context.socket(zmq.ROUTER)
        self.socket.set(zmq.MAXMSGSIZE, wire.MAX_MESSAGE_BYTES)
        self.socket.set(zmq.RCVHWM, 2)
        self.socket.set(zmq.SNDHWM, MAX_WAITING)
        self.socket.set(zmq.LINGER, 0)
        self._engine, self._worker = engine, worker

    def serve_one(self) -> None:
        *envelope, message = self.socket.recv_multipart(copy=False)
        sender = [frame.bytes for frame in envelope]
        try:
            request = decode_request(message.buffer)
        except RecogndError as error:
            return self._reply(sender, error.as_reply)
        needs, answer = route_of(request)
        job = partial(answer, self._engine, request)
        if needs is Needs.LIVE:
            return self._reply(sender, job)

        def finished(future: Future[object]) -> None:
            # Posted behind the job's own effects, so a reply means that they have taken hold.
            self._engine.live.post(partial(self._reply, sender, future.result))

        self._worker.submit(needs, job).add_done_callback(finished)

    def _reply(self, sender: list[bytes], outcome: Callable[[], object]) -> None:
        try:
            body = msgspec.msgpack.encode(outcome())
        except Exception as error:
            body = msgspec.msgpack.encode(_refusal(error).as_reply())
            error.__traceback__ = None  # or a cycle through the future would keep the pictures
        self.socket.send_multipart([*sender, body])


def _refusal(error: Exception) -> RecogndError:
    if isinstance(error, RecogndError):
        return error
    if isinstance(error, OSError):
        return RecogndError(error)
    log.exception("a control request failed")
    return RecogndError(f"internal error: {describe(error)}", Code.INTERNAL)
