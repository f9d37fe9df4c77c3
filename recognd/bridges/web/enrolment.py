"""Enrolling from an upload, a camera or a visit, with refusals that the page can act on."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from recognd.bridges.web.messages import json_reply, query_of
from recognd.client import Code, Control, RecogndError

MAX_UPLOAD_BYTES = 40_000_000
CAPTURE_FRAMES = 15
CAPTURE_SECONDS = 7.5
"""scripts/capture.js times its prompts by this."""
CHOICE_SIDE = 160


class _Enrol(msgspec.Struct, kw_only=True):
    name: str
    force: bool = False


class _Upload(_Enrol):
    face: int | None = None


class _Capture(_Enrol):
    camera: str


class _Visit(_Enrol):
    visit: str


class Enrolment:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._one_upload = asyncio.Lock()  # a decoded photo can take hundreds of megabytes

    async def from_upload(self, request: Request) -> Response:
        """The body is the photo itself: a multipart form would be spooled to disk."""
        asked, photo = query_of(request, _Upload), await request.body()
        enroll = partial(self._control.enroll, asked.name, photo, face=asked.face)
        async with self._one_upload:
            return await run_in_threadpool(self._verdict, enroll, asked.force, photo)

    async def from_camera(self, request: Request) -> Response:
        """Unlike `Control.enroll_from_camera`, this can be cancelled, and then stores nothing."""
        asked, pictures = query_of(request, _Capture), []
        for _ in range(CAPTURE_FRAMES):
            pictures.append(await run_in_threadpool(self._control.snapshot, asked.camera))
            await asyncio.sleep(CAPTURE_SECONDS / CAPTURE_FRAMES)
            if await request.is_disconnected():
                raise ClientDisconnect
        enroll = partial(self._control.enroll_pictures, asked.name, pictures)
        return await run_in_threadpool(self._verdict, enroll, asked.force)

    def from_visit(self, request: Request) -> Response:
        asked = query_of(request, _Visit)
        enroll = partial(self._control.enroll_visit, asked.visit, asked.name)
        return self._verdict(enroll, asked.force)

    def _verdict(
        self, enroll: Callable[..., dict[str, Any]], force: bool, photo: bytes | None = None
    ) -> Response:
        try:
            return json_reply(enroll(force=force))
        except RecogndError as error:
            refusal: dict[str, object]
            match error.code, error.fields:
                case Code.LOOKS_LIKE_ANOTHER, {"other": other}:
                    refusal = {"error": f"this looks like {other}", "forceable": True}
                case Code.UNLIKE_PERSON, _:
                    refusal = {"error": "this is unlike their other photos", "forceable": True}
                case Code.SEVERAL_FACES, {"count": count} if photo:
                    faces = self._choices(photo, count)
                    refusal = {"error": f"there are {count} faces in this photo", "faces": faces}
                case Code.SEVERAL_FACES, _:
                    refusal = {"error": "more than one person was in view"}
                case _:
                    raise
            return json_reply(refusal, 422)

    def _choices(self, photo: bytes, count: int) -> list[bytes]:
        """Return the largest faces as JPEGs, in the order in which `enroll` counts them."""
        # Imported here: a console that is only watched never needs OpenCV.
        from recognd.capture.photos import load_photo
        from recognd.plugin import Box
        from recognd.vision.geometry import square_around, window
        from recognd.vision.portrait import JPEG_QUALITY, SIDE_IN_FACES, encode_jpeg

        image, scale = load_photo(photo)
        largest = [face["box"] for face in self._control.identify(photo)[:count]]
        boxes = [Box(*(value / scale for value in box)) for box in sorted(largest)]
        regions = [square_around(box, box.width * SIDE_IN_FACES) for box in boxes]
        crops = [window(image, region, CHOICE_SIDE / region.width) for region in regions]
        return [encode_jpeg(crop, JPEG_QUALITY) for crop in crops]
