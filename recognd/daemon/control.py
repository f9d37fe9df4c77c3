"""The control socket: requests in, and replies out."""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

import msgspec
import zmq

from recognd.access.actors import holder_of, unix_user
from recognd.daemon.routing import route_of
from recognd.daemon.worker import MAX_WAITING, Worker
from recognd.engine.core import Engine
from recognd.engine.routes import Needs
from recognd.protocol import wire
from recognd.protocol.audit import OnBehalf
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
        peer, uid, *frames = self.socket.recv_multipart(copy=False)
        if not frames:  # libzmq hands on a SUBSCRIBE command, which the gate does not sign
            return None
        *envelope, message = frames
        sender = [frame.bytes for frame in (peer, *envelope)]
        try:
            request, actor = decode_request(message.buffer), partial(unix_user, int(uid.bytes))
            if isinstance(request, OnBehalf):
                actor = partial(holder_of, request.credential, self._engine.settings.state_dir)
                request = decode_request(request.request)
            route = route_of(request)
        except RecogndError as error:
            return self._reply(sender, error.as_reply)
        if route.needs is Needs.LIVE:
            return self._reply(sender, partial(route.answer, self._engine, request))

        def job() -> object:
            return route.answer(self._engine, request, actor())

        def finished(future: Future[object]) -> None:
            # Posted behind the job's own effects, so a reply means that they have taken hold.
            self._engine.live.post(partial(self._reply, sender, future.result))

        self._worker.submit(route.needs, job).add_done_callback(finished)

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
