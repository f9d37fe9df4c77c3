"""Raspberry Pi CSI cameras, through Picamera2: `source = "picamera:0"`."""

import os
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from recognd.plugin import Context, Image, Options, Source, Unavailable, hookimpl

RECOGND_API = 1

TIMEOUT = 5.0
"""Seconds: several frames at the slowest rate."""
# libcamera names a format by its bits in a little-endian word, so RGB888 is B, G, R in memory.
BLUE_GREEN_RED = "RGB888"


class PicameraOptions(Options, frozen=True):
    width: Annotated[int, Meta(ge=64, le=8192)] = 640
    height: Annotated[int, Meta(ge=64, le=8192)] = 480
    frame_rate: Annotated[float, Meta(ge=1, le=120)] = 30
    upside_down: bool = False


class Picamera(Source):
    name = "picamera"
    options = PicameraOptions

    def __init__(self, context: Context, address: str) -> None:
        self._options = context.options(PicameraOptions)
        self._request: Any = None
        self._camera = _open(address)
        try:
            self._start()
        except Exception:
            self._camera.close()  # or it would stay acquired, and every retry would fail
            raise

    @classmethod
    def probe(cls) -> None:
        _library()

    def grab(self) -> bool:
        self._release()
        try:
            self._request = self._camera.capture_request(wait=TIMEOUT)
        except TimeoutError:
            self._camera.cancel_all_and_flush()  # or `close` would queue behind this capture
            return False
        return True

    def retrieve(self) -> Image:
        pixels: Image = self._request.make_array("main")  # a copy, which outlives the request
        return np.ascontiguousarray(pixels[::-1, ::-1]) if self._options.upside_down else pixels

    def close(self) -> None:
        self._release()
        self._camera.close()

    def _start(self) -> None:
        options = self._options
        microseconds = round(1e6 / options.frame_rate)
        configuration = self._camera.create_video_configuration(
            main={"format": BLUE_GREEN_RED, "size": (options.width, options.height)},
            sensor=_widest_mode(self._camera.sensor_modes, options),
            controls={"FrameDurationLimits": (microseconds, microseconds)},
        )
        self._camera.configure(configuration)
        self._camera.start()

    def _release(self) -> None:
        """Hand the last frame's buffer back: the camera has few, and stops without them."""
        request, self._request = self._request, None
        if request is not None:
            request.release()


def _library() -> Any:
    try:
        import picamera2
    except ValueError as error:
        raise Unavailable(
            f"a part of Picamera2 was built for numpy 1 ({error}); "
            "run `pip install --ignore-installed --no-deps simplejpeg` in recognd's venv"
        ) from None
    except ImportError as error:
        raise Unavailable(
            f"cannot import Picamera2 ({error}); install python3-picamera2 with apt, "
            "and make recognd's venv with --system-site-packages"
        ) from None
    return picamera2


def _open(address: str) -> Any:
    if not address.isdecimal():
        raise Unavailable(f"{address!r} is not a camera's number; write picamera:0 for the first")
    picamera2 = _library()
    if int(address) >= len(picamera2.Picamera2.global_camera_info()):
        raise Unavailable(f"there is no Pi camera {address}; see `rpicam-hello --list-cameras`")
    camera = picamera2.Picamera2.__new__(picamera2.Picamera2)  # to clean up if the rest fails
    try:
        camera.__init__(int(address))
    except RuntimeError as error:  # its own message is generic
        _discard(camera)
        cause = error.__cause__ or error
        raise Unavailable(f"cannot open Pi camera {address}; is it in use? ({cause})") from None
    return camera


def _discard(camera: Any) -> None:
    """A failed Picamera2 keeps a pipe, which `close` passes over if the camera never opened."""
    with suppress(Exception):
        camera.close()
    pipe = getattr(camera, "notifymeread", None)
    if pipe and not pipe.closed:
        pipe.close()
        os.close(camera.notifyme_w)


def _widest_mode(modes: list[dict[str, Any]], options: PicameraOptions) -> dict[str, Any]:
    """Left to itself, libcamera takes the mode nearest in size, which is often a central crop."""

    def shortfalls(mode: dict[str, Any]) -> tuple[float, ...]:
        width, height = mode["size"]
        too_slow = max(options.frame_rate - mode["fps"], 0)
        too_small = max(options.width - width, options.height - height, 0)
        return too_slow, -mode["crop_limits"][2], too_small, width * height, -mode["bit_depth"]

    best = min((mode for mode in modes if "crop_limits" in mode), key=shortfalls, default=None)
    return {"output_size": best["size"], "bit_depth": best["bit_depth"]} if best else {}


@hookimpl
def recognd_sources() -> list[type[Source]]:
    return [Picamera]
