"""Asking the daemon things, and changing its gallery."""

import os
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import msgpack
import zmq

from recognd.client.discovery import find_runtime_dir
from recognd.protocol import wire
from recognd.protocol.errors import NotRunning, RecogndError

Reply: TypeAlias = dict[str, Any]
File: TypeAlias = str | os.PathLike[str] | bytes
"""A path, or a photo file's content."""

PROMPT = 10.0
"""Seconds allowed for requests that the main loop answers at once."""
LIVE_FRAMES = 12
HANG_UP = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED


class Control:
    """Each method is one request, as docs/control.md describes. Safe to share between threads.

    A refusal raises `RecogndError` with the reason, and an absent daemon `NotRunning`.
    """

    def __init__(self, runtime_dir: str | os.PathLike[str] | None = None) -> None:
        self._path = Path(runtime_dir or find_runtime_dir()).absolute() / wire.CONTROL_SOCKET

    def status(self) -> Reply:
        return self.call("status", PROMPT)

    def reload(self) -> Reply:
        """Return once the new settings are in force."""
        return self.call("reload")

    def people(self) -> list[Reply]:
        return list(self.call("people")["people"])

    def photos(self, name: str) -> list[Reply]:
        return list(self.call("photos", name=name)["photos"])

    def photo(self, photo: int) -> bytes:
        """Return a stored face as a JPEG."""
        return bytes(self.call("photo", photo=photo)["jpeg"])

    def remove_photo(self, photo: int) -> Reply:
        return self.call("remove_photo", photo=photo)

    def rename(self, old: str, new: str) -> Reply:
        return self.call("rename", old=old, new=new)

    def forget(self, name: str) -> Reply:
        return self.call("forget", name=name)

    def enroll(
        self, name: str, file: File, *, face: int | None = None, force: bool = False
    ) -> Reply:
        """Enrol from a photo or a video file. Decoding it needs recognd's other dependencies."""
        from recognd.capture.pictures import pictures_of

        return self.enroll_pictures(name, pictures_of(_source(file)), face=face, force=force)

    def enroll_from_camera(
        self, name: str, camera: str, *, seconds: float = 5.0, force: bool = False
    ) -> Reply:
        """Watch a camera for some seconds, and enrol the one person in front of it."""
        pictures = [self.snapshot(camera)]
        for _ in range(LIVE_FRAMES - 1):
            time.sleep(seconds / (LIVE_FRAMES - 1))
            pictures.append(self.snapshot(camera))
        return self.enroll_pictures(name, pictures, force=force)

    def enroll_pictures(
        self, name: str, pictures: Sequence[Reply], *, face: int | None = None, force: bool = False
    ) -> Reply:
        return self.call("enroll", name=name, pictures=pictures, face=face, force=force)

    def identify(self, file: File) -> list[Reply]:
        """Return the faces in a photo, the largest first, with boxes in the photo's pixels."""
        from recognd.capture.photos import load_photo
        from recognd.capture.pictures import as_picture

        image, scale = load_photo(_source(file))
        faces = self.call("identify", picture=as_picture(image))["faces"]
        return [face | {"box": [round(value * scale) for value in face["box"]]} for face in faces]

    def snapshot(self, camera: str) -> Reply:
        """Return a camera's latest frame, as a picture for `enroll_pictures`."""
        return dict(self.call("snapshot", PROMPT, camera=camera)["picture"])

    def preview(self, camera: str, width: int = 640) -> Reply:
        """Return a camera's latest frame as a JPEG, with the faces in it."""
        return self.call("preview", PROMPT, camera=camera, width=width)

    def visitors(self) -> list[Reply]:
        return list(self.call("visitors", PROMPT)["visitors"])

    def visitor_photo(self, visit: str) -> bytes:
        return bytes(self.call("visitor_photo", PROMPT, visit=visit)["jpeg"])

    def enroll_visit(self, visit: str, name: str, *, force: bool = False) -> Reply:
        """Say "this is NAME": enrol a recent visit's best faces."""
        return self.call("enroll_visit", visit=visit, name=name, force=force)

    def reject_visit(self, visit: str, name: str | None = None) -> Reply:
        """Say "that was not NAME": the same face will not match that person again."""
        return self.call("reject_visit", visit=visit, name=name)

    def call(self, op: str, timeout: float | None = None, /, **fields: object) -> Reply:
        """Send any request. With no timeout, wait for as long as the daemon stays connected."""
        try:
            message: bytes = msgpack.packb({"op": op, **fields})
        except UnicodeEncodeError as error:
            raise RecogndError(f"{error.object[:200]!a} is not UTF-8") from None
        except OverflowError:
            raise RecogndError("a number in the request is too large") from None
        if len(message) > wire.MAX_MESSAGE_BYTES:
            raise RecogndError(f"a request may hold at most {wire.MAX_MESSAGE_BYTES >> 20} MiB")
        reply = self._exchange(message, timeout)
        if "error" in reply:
            raise RecogndError(reply["error"])
        return dict(reply)

    def _exchange(self, message: bytes, timeout: float | None) -> Mapping[str, Any]:
        address = wire.ipc_address(self._path)
        wire.check_listening(self._path)
        socket: zmq.Socket[bytes]
        hang_up: zmq.Socket[bytes]
        with zmq.Context.instance().socket(zmq.REQ) as socket:
            socket.set(zmq.LINGER, 0)
            # The default address is made from a descriptor's number, which is soon used again.
            with socket.get_monitor_socket(HANG_UP, f"inproc://{uuid.uuid4()}") as hang_up:
                try:
                    socket.connect(address)
                    socket.send(message, copy=False)
                    ready, _, _ = zmq.select([socket, hang_up], [], [], timeout)
                finally:
                    socket.disable_monitor()
            if socket.poll(100):
                reply: Mapping[str, Any] = msgpack.unpackb(socket.recv())
                return reply
        if ready:
            raise NotRunning("recognd stopped before it answered")
        raise RecogndError(f"recognd did not answer within {timeout:g} s")


def _source(file: File) -> Path | bytes:
    return file if isinstance(file, bytes) else Path(file)
