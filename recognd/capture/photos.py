"""The one path by which a photo becomes pixels."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from recognd.capture.heif import heif_to_ppm, is_heif
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError
from recognd.vision.geometry import whole, window

MAX_BYTES = 200_000_000
MAX_PIXELS = 250_000_000
WORKING_SIDE = 2048
"""Larger photos are reduced to this long side, or to no less than half of it."""
FORMATS = ("JPEG", "PNG", "AVIF", "WEBP", "PPM", "BMP", "GIF", "TIFF", "JPEG2000")
"""Pillow knows more, but would take some videos for pictures, and hand EPS to Ghostscript."""

Pillow.MAX_IMAGE_PIXELS = None  # MAX_PIXELS applies instead: 200-megapixel phones exist
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # about odd metadata


class NotAPhoto(RecogndError):
    """The file is in no picture format at all."""


def load_photo(source: Path | bytes) -> tuple[Image, float]:
    """Return upright pixels, and how many of the file's own pixels each one spans."""
    try:
        with _open(source) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise RecogndError(f"the photo has more than {MAX_PIXELS // 10**6} megapixels")
            side = max(photo.size)
            image = _upright_pixels(photo)
    except RecogndError:
        raise
    except Exception as error:  # each decoder fails in its own ways
        reason = getattr(error, "strerror", None) or f"damaged: {error}"
        raise RecogndError(" ".join(reason.split())) from None
    if max(image.shape) > WORKING_SIDE:
        image = window(image, whole(image), WORKING_SIDE / max(image.shape))
    return image, side / max(image.shape[:2])


def _open(source: Path | bytes) -> Pillow.Image:
    if isinstance(source, Path) and source.exists() and not source.is_file():
        raise RecogndError("not a regular file")  # opening a pipe would wait for ever
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        content = file.read(16)
        if not content:
            raise RecogndError("the file is empty")
        if not _is_picture(content):  # asked first, since a video may be of any size
            raise NotAPhoto("not a picture in a known format")
        if file.seek(0, io.SEEK_END) > MAX_BYTES:
            raise RecogndError(f"the photo is larger than {MAX_BYTES // 10**6} MB")
        file.seek(0)
        content = file.read()
    try:
        return Pillow.open(io.BytesIO(content), formats=FORMATS)
    except UnidentifiedImageError:
        if not is_heif(content):
            raise RecogndError("damaged: its header cannot be read") from None
        return Pillow.open(io.BytesIO(heif_to_ppm(content, MAX_PIXELS)))


def _is_picture(start: bytes) -> bool:
    Pillow.init()
    tests = (Pillow.OPEN[kind][1] for kind in FORMATS)
    return is_heif(start) or any(accepts and accepts(start) for accepts in tests)


def _upright_pixels(photo: Pillow.Image) -> Image:
    # JPEG can be decoded straight to a half, a quarter or an eighth of its size.
    reduction = max(photo.size) / WORKING_SIDE * 2
    photo.draft("RGB", (int(photo.width / reduction) + 1, int(photo.height / reduction) + 1))
    ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode.startswith("I"):  # Pillow clips 16-bit grey where it should scale
        photo = Pillow.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.mode != "RGB":
        photo = photo.convert("RGB")
    return cv2.cvtColor(np.asarray(photo), cv2.COLOR_RGB2BGR)
