"""Enrolling from an upload or a camera."""

import asyncio

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from recognd.bridges.web.messages import json_reply, query_of
from recognd.client import Code, Control, RecogndError
from recognd.protocol.cameras import Snapshot
from recognd.protocol.faces import Crop, Crops, Enroll, EnrollCrops
from recognd.protocol.requests import Id, Picture

MAX_UPLOAD_BYTES = 40_000_000
CAPTURE_FRAMES = 15
CAPTURE_SECONDS = 7.5
"""scripts/capture.js times its prompts by this."""
CHOICE_SIDE = 160


class _Enrol(msgspec.Struct):
    name: str | None = None
    person: Id | None = None
    force: bool = False
    face: int | None = None


class Enrolment:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._one_upload = asyncio.Lock()  # a decoded photo can take hundreds of megabytes

    async def from_upload(self, request: Request) -> Response:
        """The body is the photo itself: a multipart form would be spooled to disk."""
        asked, photo = query_of(request, _Enrol), await request.body()
        async with self._one_upload:
            return await run_in_threadpool(self._enroll_photo, asked, photo)

    async def capture(self, request: Request) -> Response:
        """Record, and hand the page the best faces. Nothing is stored until it sends them back."""
        snapshot, pictures = query_of(request, Snapshot), []
        for _ in range(CAPTURE_FRAMES):
            pictures.append((await run_in_threadpool(self._control.ask, snapshot)).picture)
            await asyncio.sleep(CAPTURE_SECONDS / CAPTURE_FRAMES)
            if await request.is_disconnected():
                raise ClientDisconnect
        return json_reply(
            await run_in_threadpool(self._control.ask, Crop(pictures, camera=snapshot.camera))
        )

    async def from_capture(self, request: Request) -> Response:
        asked = query_of(request, _Enrol)
        crops = msgspec.json.decode(await request.body(), type=Crops)
        enroll = EnrollCrops(name=asked.name, person=asked.person, files=[crops], force=asked.force)
        [outcome] = (await run_in_threadpool(self._control.ask, enroll)).files
        if "error" in outcome:
            raise RecogndError.from_reply(outcome)
        return json_reply(outcome)

    def _enroll_photo(self, asked: _Enrol, photo: bytes) -> Response:
        # Imported here: a console that is only watched never needs OpenCV.
        from recognd.capture.pictures import pictures_of

        pictures = [Picture(**picture) for picture in pictures_of(photo)]
        try:
            enroll = Enroll(**msgspec.structs.asdict(asked), pictures=pictures)
            return json_reply(self._control.ask(enroll))
        except RecogndError as error:
            if error.code == Code.SEVERAL_FACES:
                error.fields["faces"] = self._choices(photo, error.fields["count"])
            raise

    def _choices(self, photo: bytes, count: int) -> list[bytes]:
        """Return the largest faces as JPEGs, in the order in which `enroll` counts them."""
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
