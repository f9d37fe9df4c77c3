"""Asking the daemon things, and changing its gallery."""

import os
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, cast

import msgspec
import zmq

from recognd.client.discovery import find_runtime_dir
from recognd.protocol import audit, cameras, faces, people, status, visits, wire
from recognd.protocol.errors import Code, NotRunning, RecogndError
from recognd.protocol.history import History, HistorySince, PastVisit
from recognd.protocol.paging import pages
from recognd.protocol.requests import MAX_PAGE, MAX_PICTURES, Picture, R, Request

Reply: TypeAlias = dict[str, Any]
File: TypeAlias = str | os.PathLike[str] | bytes
"""A path, or a photo file's content."""

PROMPT = 10.0
"""Seconds allowed for requests that the main loop answers at once."""
LIVE_FRAMES = 12
SMALL_FACE = 32
"""Pixels. A photo that was shrunk until a face is narrower is sent again, larger."""
HANG_UP = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED


class Control:
    """Each method is one request, as docs/control.md describes. Safe to share between threads.

    A refusal raises `RecogndError` with the reason, and an absent daemon `NotRunning`.
    """

    def __init__(self, runtime_dir: str | os.PathLike[str] | None = None) -> None:
        self._path = Path(runtime_dir or find_runtime_dir()).absolute() / wire.CONTROL_SOCKET

    def status(self) -> Reply:
        return self._send(status.Status(), PROMPT)

    def reload(self) -> Reply:
        """Return once the new settings are in force."""
        return self._send(status.Reload())

    def people(self) -> list[Reply]:
        return list(self._send(people.People())["people"])

    def photos(self, name: str) -> list[Reply]:
        return list(self._send(people.Photos(name))["photos"])

    def photo(self, photo: int) -> bytes:
        """Return a stored face as a JPEG."""
        return self.ask(people.Photo(photo)).jpeg

    def remove_photo(self, photo: int) -> Reply:
        return self._send(people.RemovePhoto(photo))

    def rename(self, old: str, new: str) -> Reply:
        return self._send(people.Rename(old=old, new=new))

    def edit(self, name: str, **attributes: Any) -> Reply:
        """Set any of `external_id`, `groups`, `valid_until` and `consent`."""
        return self._send(people.Edit(self._id_of(name), **attributes))

    def merge(self, name: str, into: str, *, force: bool = False) -> Reply:
        return self._send(people.Merge(self._id_of(name), self._id_of(into), force))

    def forget(self, name: str) -> Reply:
        return self._send(people.Forget(name))

    def enroll(self, name: str, file: File, **options: Any) -> Reply:
        """Enrol from a photo or a video file. Decoding it needs recognd's other dependencies.

        Here and below, `options` are the request's other fields, such as `force` or `groups`.
        """
        from recognd.capture.pictures import pictures_of

        return self.enroll_pictures(name, pictures_of(_source(file)), **options)

    def enroll_from_camera(
        self, name: str, camera: str, *, seconds: float = 5.0, **options: Any
    ) -> Reply:
        """Watch a camera for some seconds, and enrol the one person in front of it."""
        pictures = [self.snapshot(camera)]
        for _ in range(LIVE_FRAMES - 1):
            time.sleep(seconds / (LIVE_FRAMES - 1))
            pictures.append(self.snapshot(camera))
        frames = cast(list[Picture], pictures)
        return self._send(faces.Enroll(name=name, pictures=frames, camera=camera, **options))

    def enroll_pictures(self, name: str, pictures: Sequence[Reply], **options: Any) -> Reply:
        frames = cast(list[Picture], pictures)
        return self._send(faces.Enroll(name=name, pictures=frames, **options))

    def identify(self, file: File, *, liveness: bool = False) -> list[Reply]:
        """Return the faces in a photo, the largest first, with boxes in the photo's pixels."""
        return self._faces_in(file, partial(faces.Identify, liveness=liveness))

    def rank(self, file: File, **options: Any) -> list[Reply]:
        """As `identify`, with whom each face resembles. `options` are the request's fields."""
        return self._faces_in(file, partial(faces.Rank, **options))

    def submit(self, camera: str, *files: File) -> list[Reply]:
        """Hand stills of one moment to a push camera, and return a visit for each person."""
        from recognd.capture.photos import STILL
        from recognd.capture.pictures import photo_picture

        if not 0 < len(files) <= MAX_PICTURES:
            raise RecogndError(f"submit from 1 to {MAX_PICTURES} stills", Code.BAD_REQUEST)
        pictures = []
        for number, file in enumerate(map(_source, files), 1):
            try:
                pictures.append(Picture(**photo_picture(file, STILL)[0]))
            except RecogndError as error:
                which = file if isinstance(file, Path) else f"still {number}"
                raise RecogndError(f"{which}: {error}", error.code) from None
            if sum(len(picture.bgr) for picture in pictures) > wire.MAX_MESSAGE_BYTES:
                raise RecogndError(f"at most {number - 1} stills of this size fit in one request")
        return list(self._send(cameras.Submit(camera, pictures))["visits"])

    def snapshot(self, camera: str) -> Reply:
        """Return a camera's latest frame, as a picture for `enroll_pictures`."""
        return dict(self._send(cameras.Snapshot(camera), PROMPT)["picture"])

    def preview(self, camera: str, width: int = 640) -> Reply:
        """Return a camera's latest frame as a JPEG, with the faces in it."""
        return self._send(cameras.Preview(camera, width), PROMPT)

    def visitors(self) -> list[Reply]:
        return list(self._send(visits.Visitors())["visitors"])

    def visitor_photo(self, visit: str) -> bytes:
        return self.ask(visits.VisitorPhoto(visit)).jpeg

    def enroll_visit(self, visit: str, name: str, **options: Any) -> Reply:
        """Say "this is NAME": enrol a recent visit's best faces."""
        return self._send(visits.EnrollVisit(visit, name=name, **options))

    def reject_visit(self, visit: str, name: str | None = None) -> Reply:
        """Say "that was not NAME": the same face will not match that person again."""
        return self._send(visits.RejectVisit(visit, name))

    def undo_visit(self, visit: str) -> Reply:
        """Take back the latest `enroll_visit` or `reject_visit` of a recent visit."""
        return self._send(audit.UndoVisit(visit))

    def undo(self, change: int) -> Reply:
        """Take back a change that `audit` lists."""
        return self._send(audit.Undo(change))

    def audit(self, *, name: str | None = None, **filters: Any) -> Iterator[Reply]:
        """Yield the changes to the gallery, oldest first. `filters` are the request's fields."""
        if name is not None:
            filters["person"] = self.ask(people.Describe(name, removed=True)).person
        for page in pages(self.ask, audit.Audit(**filters)):
            yield from msgspec.to_builtins(page.changes)

    def history(self, *, name: str | None = None, **filters: Any) -> Iterator[Reply]:
        """Yield past visits, oldest first. `filters` are fields of the `history` request."""
        if name is not None:
            filters["person"] = self._id_of(name)
        filters.setdefault("limit", MAX_PAGE)
        for page in self.history_pages(History(**filters)):
            yield from msgspec.json.decode(msgspec.json.encode(page))

    def history_since(self, cursor: str | None = None, limit: int = MAX_PAGE) -> Reply:
        """Return the `visits` that have ended since a `cursor`, and the next one to ask with."""
        return self._send(HistorySince(cursor, limit))

    def history_pages(self, query: History) -> Iterator[list[PastVisit]]:
        return (page.visits for page in pages(self.ask, query))

    def call(self, op: str, timeout: float | None = None, /, **fields: object) -> Reply:
        """Send any request. With no timeout, wait for as long as the daemon stays connected."""
        return self._send({"op": op, **fields}, timeout)

    def ask(self, request: Request[R], timeout: float | None = None) -> R:
        """Send one of the protocol's requests, and return its typed reply."""
        return msgspec.convert(self._send(request, timeout), request.reply_type())

    def _faces_in(self, file: File, request: Callable[[Picture], object]) -> list[Reply]:
        from recognd.capture.photos import IN_DETAIL, PHOTO
        from recognd.capture.pictures import photo_picture

        for limits in (PHOTO, IN_DETAIL):  # the second is slower, and seldom needed
            picture, scale = photo_picture(_source(file), limits)
            found: list[Reply] = self._send(request(Picture(**picture)))["faces"]
            if scale == 1 or all(face["box"][2] >= SMALL_FACE for face in found):
                break
        for face in found:
            for place in (face["box"], *face.get("landmarks", ())):
                place[:] = [round(value * scale) for value in place]
        return found

    def _id_of(self, name: str) -> str:
        return self.ask(people.Describe(name)).person

    def _send(self, request: object, timeout: float | None = None) -> Reply:
        try:
            message = msgspec.msgpack.encode(request)
        except UnicodeEncodeError as error:
            raise RecogndError(f"{error.object[:200]!a} is not UTF-8", Code.BAD_REQUEST) from None
        except OverflowError:
            raise RecogndError("a number in the request is too large", Code.BAD_REQUEST) from None
        if len(message) > wire.MAX_MESSAGE_BYTES:
            raise RecogndError(f"a request may hold at most {wire.MAX_MESSAGE_BYTES >> 20} MiB")
        reply = msgspec.msgpack.decode(self._exchange(message, timeout), type=Reply)
        if "error" in reply:
            raise RecogndError.from_reply(reply)
        return reply

    def _exchange(self, message: bytes, timeout: float | None) -> bytes:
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
                return socket.recv()
        if ready:
            raise NotRunning("recognd stopped before it answered")
        raise RecogndError(f"recognd did not answer within {timeout:g} s", Code.BUSY)


def _source(file: File) -> Path | bytes:
    return file if isinstance(file, bytes) else Path(file)
