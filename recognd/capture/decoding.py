"""From a video's packets to upright frames with square pixels and no interlacing."""

import time
from typing import Any, TypeAlias

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from recognd.capture.correction import Correction, square_size, stretched
from recognd.capture.feed import Pixels
from recognd.capture.key_frames import KeyFrames
from recognd.capture.planes import BT601, BT709, BT2020, Planes, colour_matrix, turned
from recognd.plugin import Image

Packet: TypeAlias = "av.Packet[av.VideoStream]"

PLANAR = {f"yuv{kind}{layout}p" for kind in ("", "j") for layout in (411, 420, 422, 440, 444)}
SHARES = {1: BT709, 9: BT2020, 10: BT2020}
"""By matrix coefficients, as ITU-T H.273 numbers them. Like FFmpeg, take the rest for BT.601."""
WIDEST_PIXEL = 4
"""Recorders' half-width modes have pixels twice as wide as high. Far beyond that is damage."""


class Decoder:
    def __init__(self, stream: av.VideoStream, threads: int, correction: Correction) -> None:
        self._context = stream.codec_context
        self._context.thread_count = threads
        self._context.thread_type = "AUTO"
        self._aspect = correction.aspect or float(stream.sample_aspect_ratio or 0)
        self._tick = float(stream.time_base or 0)
        self._rotate = correction.rotate
        self._reformatter = VideoReformatter()
        self.key_frames = KeyFrames()

    def decode(self, packet: "Packet | None") -> list[av.VideoFrame]:
        """Return the frames that are now complete. None asks for all that are held back."""
        started = time.thread_time()
        try:
            return self._context.decode(packet)
        except av.FFmpegError:  # a damaged packet: the next key frame mends the picture
            return []
        finally:
            if packet is not None and self._context.thread_count == 1:
                self.key_frames.decoded(packet.is_keyframe, time.thread_time() - started)

    def time_of(self, packet: Packet) -> float:
        """Return when a packet is due, in seconds on its stream's clock."""
        return ((packet.pts or 0) if packet.dts is None else packet.dts) * self._tick

    def restart(self) -> None:
        """Forget the packets so far. The next one should be a key frame."""
        self._context.flush_buffers()

    def upright(self, frame: av.VideoFrame) -> Pixels:
        rotate = (self._rotate - round(frame.rotation / 90) * 90) % 360  # phones note their turn
        size = self._square_size(frame)
        if frame.format.is_rgb or frame.format.has_palette or len(frame.format.components) < 3:
            colour = self._reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()
            return turned(_progressive(colour, frame, size), rotate)
        full_range = frame.color_range == ColorRange.JPEG or "yuvj" in frame.format.name
        matrix = colour_matrix(SHARES.get(frame.colorspace, BT601), full_range)
        planar = frame
        if frame.format.name not in PLANAR:
            planar = self._reformatter.reformat(frame, format="yuv420p", threads=1)
        luma, *chroma = map(_levels, planar.planes)
        if frame.interlaced_frame:
            chroma = [plane[::2] for plane in chroma]
        return Planes([_progressive(luma, frame, size), *chroma], matrix, rotate)

    def _square_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        aspect = self._aspect or float(self._context.sample_aspect_ratio or 1)
        is_sound = 1 / WIDEST_PIXEL <= aspect <= WIDEST_PIXEL
        return square_size(frame.width, frame.height, aspect if is_sound else 1)


def _levels(plane: Any) -> Image:
    """View a plane without copying it."""
    return np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))


def _progressive(image: Image, frame: av.VideoFrame, size: tuple[int, int]) -> Image:
    """Keep one field of two: they were taken at different times, and comb whatever moves."""
    return stretched(image[::2] if frame.interlaced_frame else image, size)
