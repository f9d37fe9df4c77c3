"""Video through FFmpeg: files, and the frames of network streams."""

import math
import os
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from recognd.capture.addresses import shown
from recognd.capture.correction import UNCORRECTED, Correction
from recognd.capture.decoding import Decoder, Packet
from recognd.capture.dozing import Dozer, Shot
from recognd.capture.feed import SECONDS_TO_ANSWER, Doze, Feed, NoVideo, Pixels, check_access
from recognd.protocol.errors import Unavailable

USUAL_RATE = 25
"""Frames a second that FFmpeg too assumes of a video that does not say."""


def open_container(source: Any, options: dict[str, str] | None = None, **more: Any) -> Any:
    """Open an address, a path, or an object with `read`."""
    if av.__version__.startswith("18."):  # the last for Python 3.11; it fails on Latin-1 titles
        more["metadata_errors"] = "ignore"
    return av.open(source, options=options, timeout=SECONDS_TO_ANSWER, **more)


class Video(Feed):
    def __init__(
        self, container: Any, label: str, threads: int, correction: Correction, doze: Doze | None
    ) -> None:
        """Takes over a container that `open_container` gave."""
        super().__init__()
        self._container = container
        self._stream = container.streams.best("video")
        if self._stream is None or self._stream.codec_context is None:
            container.close()
            raise NoVideo(f"{label} holds no video that can be decoded")
        for stream in container.streams:
            if stream is not self._stream:  # or its sound would hide that the video has stopped
                stream.discard = av.stream.Discard.all
        rate = self._stream.average_rate or self._stream.guessed_rate or 0
        self.interval = 1 / float(rate if 0 < rate < 1000 else USUAL_RATE)
        self._decoder = Decoder(self._stream, threads, correction)
        self.key_frames = self._decoder.key_frames
        self._doze = doze
        self._start = float((self._stream.start_time or 0) * self._stream.time_base)
        self._newest_packet = self._start
        self._frame: av.VideoFrame | None = None
        self._shown_at = -math.inf
        self._shots = self._decode()
        self.awaits_key_frame = True

    def grab(self) -> bool:
        shot = next(self._shots, None)
        if shot is None:
            return False
        self._frame, self.asleep, self.behind = shot
        if shot.frame is not None:
            self.awaits_key_frame = False  # a stream may refresh its picture a strip at a time
            stamp = max((shot.frame.time or 0) - self._start, 0.0)
            self._shown_at = stamp if stamp > self._shown_at else self._shown_at + self.interval
            self.time = self._shown_at
        elif shot.asleep:
            self.time = self._newest_packet - self._start
        return True

    def retrieve(self) -> Pixels | None:
        return None if self._frame is None else self._decoder.upright(self._frame)

    def close(self) -> None:
        self._shots.close()
        with suppress(av.FFmpegError):
            self._container.close()
        super().close()

    def _decode(self) -> Generator[Shot, None, None]:
        if self._doze:
            yield from Dozer(self._decoder, self._doze).shots(self._packets())
        else:
            for packet in self._packets():
                yield from [Shot(frame) for frame in self._decoder.decode(packet)] or [Shot(None)]
        yield from map(Shot, self._decoder.decode(None))

    def _packets(self) -> Iterator[Packet]:
        with suppress(av.FFmpegError):  # a broken connection or a torn file ends like a whole one
            for packet in self._container.demux(self._stream):
                if not packet.size:
                    continue
                if packet.pts is None:  # raw streams have no clock, and AVI only half of one
                    due = round((self._newest_packet + self.interval) / packet.time_base)
                    packet.pts = due if packet.dts is None else packet.dts
                self._newest_packet = self._decoder.time_of(packet)
                self._decoder.key_frames.arrived(packet.is_keyframe, self._newest_packet)
                self.awaits_key_frame &= not packet.is_keyframe
                yield packet


class VideoFile(Video):
    paced = finite = True

    def __init__(
        self,
        path: Path,
        threads: int = 1,
        correction: Correction = UNCORRECTED,
        doze: Doze | None = None,
    ) -> None:
        check_access(path, os.R_OK)
        try:
            container = open_container(str(path.absolute()))
        except av.FFmpegError:
            raise Unavailable(f"{shown(str(path))} is not a video that can be read") from None
        super().__init__(container, shown(str(path)), threads, correction, doze)
        self.seconds: float = (container.duration or 0) / av.time_base
        """Its length, as the file claims: 0 if it does not say."""
        self.frames: int = self._stream.frames or round(self.seconds / self.interval)

    def grab(self) -> bool:
        """Pass over packets that complete no frame, so that each grab is one frame."""
        while super().grab():
            if self._frame is not None or self.asleep:
                return True
        return False

    def seek(self, seconds: float) -> None:
        """Go to the key frame before a time, if the file allows it."""
        with suppress(av.FFmpegError):
            stamp = round((self._start + seconds) / self._stream.time_base)
            self._container.seek(stamp, stream=self._stream)
            self._shots.close()
            self._decoder.restart()
            self._shown_at, self._shots = -math.inf, self._decode()
