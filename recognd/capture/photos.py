"""The one path by which a photo becomes pixels. Pillow alone does it, so clients start quickly."""

import io
import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL import Image as Pillow

from recognd.capture.heif import heif_to_ppm, is_heif
from recognd.capture.mjpeg import MARKER
from recognd.protocol.errors import RecogndError
from recognd.protocol.requests import MAX_PICTURE_SIDE

if TYPE_CHECKING:
    from recognd.plugin import Image

MAX_BYTES = 200_000_000
WORKING_SIDE = 2048
"""Leaves a face of a twentieth of the picture about the 112 pixels that extractors see."""
SIGNATURE_BYTES = 16
FORMATS = ("JPEG", "PNG", "AVIF", "WEBP", "PPM", "BMP", "GIF", "TIFF", "JPEG2000")
"""Pillow knows more, but would take some videos for pictures, and hand EPS to Ghostscript."""
START_OF_SCAN, END_OF_JPEG = b"\xff\xda", b"\xff\xd9"
MAX_HELD_PIXELS = 52_000_000
"""What a decoder may have in memory at once: a phone's "50 megapixels" are up to 51.2."""
LARGE_PIXELS = 10_000_000
"""More than 4K. Such pictures are decoded one at a time, so that the bound is the process's."""
_large_decoding, _reading_header = threading.Lock(), threading.Lock()
SHORTEST_ROW = 256
"""Pixels. Each row and column has a cost of its own, which a thread of a picture would multiply."""


class Limits(NamedTuple):
    pixels: int
    """A picture with more is refused, from its header."""
    side: int
    """A larger one is reduced to this long side, or to no less than half of it."""


PHOTO = Limits(250_000_000, WORKING_SIDE)
"""There are phones of 200 megapixels."""
IN_DETAIL = PHOTO._replace(side=MAX_PICTURE_SIDE)
STILL = Limits(50_000_000, MAX_PICTURE_SIDE)
"""A camera's still keeps its size. The daemon may be the one to decode it, so the bound is less."""


class NotAPhoto(RecogndError):
    """The file is in no picture format at all."""


def load_photo(source: Path | bytes, limits: Limits = PHOTO) -> tuple["Image", float]:
    """Return upright pixels, and how many of the file's own pixels each one spans."""
    import numpy as np

    photo, reduction = open_photo(source, limits)
    pixels = np.frombuffer(bytearray(photo.tobytes("raw", "BGR")), np.uint8)
    return pixels.reshape(photo.height, photo.width, 3), reduction


def open_photo(source: Path | bytes, limits: Limits = PHOTO) -> tuple[Pillow.Image, float]:
    """As `load_photo`, with the pixels still Pillow's, in RGB."""
    try:
        content = _read(source)
        try:
            return _decode(content, limits)
        except OSError:
            if mended := _without_end_marker(content, limits):
                return mended
            raise
    except RecogndError:
        raise
    except ModuleNotFoundError as error:
        raise RecogndError(str(error)) from None
    except Exception as error:  # each decoder fails in its own ways
        reason = getattr(error, "strerror", None) or f"damaged: {error}"
        raise RecogndError(" ".join(reason.split())) from None


def is_picture(start: bytes) -> bool:
    return _format_of(start) is not None or is_heif(start)


def _format_of(start: bytes) -> str | None:
    for register in (Pillow.preinit, Pillow.init):  # the common formats load much sooner
        register()
        for kind in FORMATS:
            accepts = Pillow.OPEN[kind][1] if kind in Pillow.OPEN else None
            if accepts and accepts(start[:SIGNATURE_BYTES]):
                return kind
    return None


def _read(source: Path | bytes) -> bytes:
    if isinstance(source, Path) and source.exists() and not source.is_file():
        raise RecogndError("not a regular file")  # opening a pipe would wait for ever
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
        if not start:
            raise RecogndError("the file is empty")
        if not is_picture(start):  # asked first, since a video may be of any size
            raise NotAPhoto("not a picture in a known format")
        if file.seek(0, io.SEEK_END) > MAX_BYTES:
            raise RecogndError(f"the photo is larger than {MAX_BYTES // 10**6} MB")
        file.seek(0)
        return file.read()


def read_header(content: bytes, kind: str) -> Pillow.Image | None:
    """Pillow's limit on pixels is the importing program's, so ours replaces it only meanwhile."""
    with _reading_header, suppress(UnidentifiedImageError):
        theirs, Pillow.MAX_IMAGE_PIXELS = Pillow.MAX_IMAGE_PIXELS, None
        try:
            return Pillow.open(io.BytesIO(content), formats=[kind])
        finally:
            Pillow.MAX_IMAGE_PIXELS = theirs
    return None


def _open(content: bytes, limits: Limits) -> Pillow.Image:
    if (kind := _format_of(content)) and (photo := read_header(content, kind)):
        return photo
    if is_heif(content):
        return _open(heif_to_ppm(content, min(limits.pixels, MAX_HELD_PIXELS)), limits)
    raise RecogndError("damaged: its header cannot be read")


def _decode(content: bytes, limits: Limits) -> tuple[Pillow.Image, float]:
    photo = _open(content, limits)
    if photo.width * photo.height > limits.pixels:
        raise RecogndError(f"the photo has more than {limits.pixels // 10**6} megapixels")
    size, side = photo.size, max(photo.size)
    # JPEG can be decoded straight to a half, a quarter or an eighth of its size.
    reduction = side / limits.side * 2
    photo.draft("RGB", (int(photo.width / reduction) + 1, int(photo.height / reduction) + 1))
    if (held := _pixels_held(photo, size, content)) > MAX_HELD_PIXELS:
        raise RecogndError(
            f"the photo is too large to decode: {size[0]}x{size[1]}. Reduce it to "
            f"{MAX_HELD_PIXELS // 10**6} megapixels, or save it as a JPEG that is not progressive"
        )
    with _large_decoding if held > LARGE_PIXELS else nullcontext():
        photo = _upright_rgb(photo, limits.side)
    return photo, side / max(photo.size)


def _upright_rgb(photo: Pillow.Image, longest_side: int) -> Pillow.Image:
    photo.load()
    ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode.startswith("I"):  # Pillow clips 16-bit grey where it should scale
        photo = photo.convert("I").point(lambda level: level / 256).convert("L")
    if photo.mode != "RGB":
        photo = photo.convert("RGB")
    if (scale := longest_side / max(photo.size)) < 1:
        size = max(round(photo.width * scale), 1), max(round(photo.height * scale), 1)
        photo = photo.resize(size, Pillow.Resampling.HAMMING, reducing_gap=1)
    return photo


def _pixels_held(photo: Any, full_size: tuple[int, int], content: bytes) -> int:
    """Judge from the header how many pixels decoding will keep in memory."""
    sizes = [photo.size]
    if photo.format in ("JPEG", "MPO"):
        # Unless its first scan is the whole picture, every coefficient is kept until the last.
        if photo.info.get("progressive") or _components_in_first_scan(content) < photo.layers:
            sizes.append(full_size)
    elif photo.format == "JPEG2000":  # the hungriest decoder, and by the component
        sizes.append((photo.width * len(photo.getbands()) / 3, photo.height))
    elif photo.format == "TIFF":  # a tile may be larger than its picture
        tags = ExifTags.Base.TileWidth, ExifTags.Base.TileLength
        sizes.append([photo.tag_v2.get(tag, 0) for tag in tags])
    return int(max(max(size) * max(min(size), SHORTEST_ROW) for size in sizes))


def _components_in_first_scan(jpeg: bytes) -> int:
    scanned = 0
    while marker := MARKER.search(jpeg, scanned):
        if marker[0].startswith(START_OF_SCAN):
            return jpeg[marker.end()]
        scanned = marker.start() + 2 + int.from_bytes(marker["length"] or b"")
    return 0


def _without_end_marker(content: bytes, limits: Limits) -> tuple[Pillow.Image, float] | None:
    """Read a JPEG that stops short, if no pixel depends on what is put in place of its end."""
    if _format_of(content) != "JPEG":
        return None
    content = content.removesuffix(END_OF_JPEG[:1])
    one, other = (_decode(content + fill * 64 + END_OF_JPEG, limits) for fill in (b"\x00", b"\xb5"))
    return one if one[0].tobytes() == other[0].tobytes() else None
