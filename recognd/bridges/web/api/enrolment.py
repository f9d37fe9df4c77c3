"""Enrolling from an upload or a camera."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.requests import ClientDisconnect

from recognd.bridges.web.api.operation import Call
from recognd.bridges.web.messages import in_api_words
from recognd.bridges.web.photos import enroll_crops, pictures_in
from recognd.client import Code, Control, RecogndError
from recognd.protocol.cameras import Snapshot
from recognd.protocol.faces import (
    Added,
    Crop,
    CroppedFaces,
    Crops,
    Enroll,
    EnrollCrops,
    Enrolling,
    FaceNumber,
    Outcomes,
)
from recognd.protocol.requests import R, Request

CAPTURE_FRAMES = 15
CAPTURE_SECONDS = 7.5
"""scripts/capture.js times its prompts by this."""
CHOICE_SIDE = 160


class Newcomer(Enrolling[Added], kw_only=True):
    name: str
    face: FaceNumber | None = None


class Captured(Enrolling[Added], kw_only=True):
    photos: CroppedFaces


async def from_photo(call: Call) -> Added:
    daemon = call.services.daemon
    return await daemon.photos.run(
        partial(_ask, daemon.control, Enroll, call.photos[0], call.fields)
    )


async def crop(call: Call) -> Crops:
    daemon, photo = call.services.daemon, call.photos[0]
    return await daemon.photos.run(partial(_ask, daemon.control, Crop, photo, call.fields))


async def from_crops(call: Call) -> Outcomes:
    daemon = call.services.daemon
    outcomes = await daemon.photos.run(partial(daemon.control.ask, EnrollCrops(**call.fields)))
    return Outcomes([in_api_words(each) if "error" in each else each for each in outcomes.files])


async def capture(call: Call) -> Crops:
    daemon, pictures = call.services.daemon, []
    with daemon.captures.place():
        for _ in range(CAPTURE_FRAMES):
            pictures.append((await daemon.ask(Snapshot(**call.fields))).picture)
            await asyncio.sleep(CAPTURE_SECONDS / CAPTURE_FRAMES)
            if await call.request.is_disconnected():
                raise ClientDisconnect
        return await daemon.photos.run(partial(daemon.control.ask, Crop(pictures, **call.fields)))


async def from_capture(call: Call) -> Added:
    daemon, fields = call.services.daemon, call.fields
    crops = Crops(fields.pop("photos"))
    return await daemon.photos.run(partial(enroll_crops, daemon.control, crops, **fields))


def _ask(
    control: Control, kind: Callable[..., Request[R]], photo: bytes, fields: dict[str, Any]
) -> R:
    try:
        return control.ask(kind(pictures=pictures_in(photo), **fields))
    except RecogndError as error:
        if error.code == Code.SEVERAL_FACES:
            error.fields["faces"] = _choices(control, photo, error.fields["count"])
        raise


def _choices(control: Control, photo: bytes, count: int) -> list[bytes]:
    """Return the largest faces as JPEGs, in the order in which `enroll` counts them."""
    # Imported here: nothing else in this process needs OpenCV.
    from recognd.capture.photos import load_photo
    from recognd.plugin import Box
    from recognd.vision.geometry import square_around, window
    from recognd.vision.portrait import JPEG_QUALITY, SIDE_IN_FACES, encode_jpeg

    image, scale = load_photo(photo)
    largest = [face["box"] for face in control.identify(photo)[:count]]
    boxes = [Box(*(value / scale for value in box)) for box in sorted(largest)]
    regions = [square_around(box, box.width * SIDE_IN_FACES) for box in boxes]
    crops = [window(image, region, CHOICE_SIDE / region.width) for region in regions]
    return [encode_jpeg(crop, JPEG_QUALITY) for crop in crops]
