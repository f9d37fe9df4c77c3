"""The control socket: requests in, replies out, and slow work kept off the main loop."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Any, Protocol, TypeAlias, TypeVar

import msgpack
import zmq

from recognd.daemon.mailbox import Mailbox
from recognd.daemon.sockets import bind_ipc
from recognd.protocol import requests as protocol
from recognd.protocol import wire
from recognd.protocol.errors import RecogndError, describe

log = logging.getLogger(__name__)

MAX_WAITING = 16
MAX_ENVELOPE_FRAMES = 4
MAX_ENVELOPE_BYTES = 1024
MAX_ERROR_LENGTH = 1000
FRAMES_PER_TURN = 1000
"""Of a message that is being thrown away, so that cameras are served meanwhile."""
IDLE_AFTER = 2.0

T = TypeVar("T")
Reply: TypeAlias = dict[str, Any]
Job: TypeAlias = Callable[[], Reply]


class Handler(Protocol):
    def __call__(self, request: protocol.GalleryRequest | protocol.LiveRequest) -> Reply | Job:
        """Runs on the main loop. Reply at once, or return a job for the worker thread."""

    def catch_up(self) -> bool:
        """Runs on the worker thread when it has no job. Return whether to be called again now."""


class ControlServer:
    def __init__(
        self,
        context: "zmq.Context[zmq.Socket[bytes]]",
        path: Path,
        mailbox: Mailbox,
        handler: Handler,
    ) -> None:
        self.socket = context.socket(zmq.ROUTER)
        self.socket.set(zmq.MAXMSGSIZE, wire.MAX_MESSAGE_BYTES)
        self.socket.set(zmq.RCVHWM, 2)
        self.socket.set(zmq.SNDHWM, MAX_WAITING)
        self.socket.set(zmq.LINGER, 0)
        bind_ipc(self.socket, path, mode=0o600)
        self._mailbox, self._handler = mailbox, handler
        self._jobs: Queue[tuple[list[bytes], Job]] = Queue(MAX_WAITING)
        self._discarding = False
        threading.Thread(target=self._work, name="gallery", daemon=True).start()

    def serve_one(self) -> None:
        if self._discarding:
            self._discard()
            return
        frames = [self.socket.recv(copy=False)]
        while frames[-1].more and len(frames) <= MAX_ENVELOPE_FRAMES:
            frames.append(self.socket.recv(copy=False))
        *envelope, message = frames
        if message.more or sum(map(len, envelope)) > MAX_ENVELOPE_BYTES:
            self._discarding = message.more
            delimiter = [] if len(frames[1]) else [b""]
            self._send([frames[0].bytes, *delimiter], _refusal("bad request: send one frame"))
            return
        sender = [frame.bytes for frame in envelope]
        outcome = _attempt(lambda: self._answer(message.buffer))
        if isinstance(outcome, bytes):
            self._send(sender, outcome)
        elif not self.submit(outcome, sender):
            self._send(sender, _refusal("the daemon is busy; try again"))

    def submit(self, job: Job, sender: list[bytes] | None = None) -> bool:
        try:
            self._jobs.put_nowait((sender or [], job))
        except Full:
            return False
        return True

    def _answer(self, message: memoryview) -> bytes | Job:
        outcome = self._handler(protocol.decode_request(message))
        return _encode(outcome) if isinstance(outcome, dict) else outcome

    def _discard(self) -> None:
        for _ in range(FRAMES_PER_TURN):
            if not self.socket.recv(copy=False).more:
                self._discarding = False
                return

    def _work(self) -> None:
        pause = IDLE_AFTER
        while True:
            try:
                self._run_job(*self._jobs.get(timeout=pause))
            except Empty:
                pause = self._catch_up()

    def _catch_up(self) -> float:
        """Return how long to rest, so that attempts that fail take little of the time."""
        started = time.monotonic()
        try:
            if self._handler.catch_up():
                return 0
        except Exception as error:
            log.error("cannot make the missing templates: %s", describe(error))
        return max(IDLE_AFTER, 50 * (time.monotonic() - started))

    def _run_job(self, sender: list[bytes], job: Job) -> None:
        # Posted behind the job's own effects, so a reply means that they have taken hold.
        self._mailbox.post(partial(self._send, sender, _attempt(lambda: _encode(job()))))

    def _send(self, sender: list[bytes], body: bytes) -> None:
        if sender:
            self.socket.send_multipart([*sender, body])


def _attempt(step: Callable[[], T]) -> T | bytes:
    """Return what a step gives, or else an encoded refusal."""
    try:
        return step()
    except (RecogndError, OSError) as error:
        return _refusal(str(error))
    except Exception as error:
        log.exception("a control request failed")
        return _refusal(f"internal error: {describe(error)}")


def _refusal(reason: str) -> bytes:
    return _encode({"error": " ".join(reason[:MAX_ERROR_LENGTH].splitlines())})


def _encode(reply: Reply) -> bytes:
    return bytes(msgpack.packb(reply, unicode_errors="backslashreplace"))
