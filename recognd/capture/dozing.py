"""Decoding key frames alone while a scene is still, and catching up when it changes."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

from recognd.capture.decoding import Decoder, Packet
from recognd.capture.feed import Doze
from recognd.capture.key_frames import CHECK_GAP

STAY_AWAKE = 0.5
"""Seconds, after catching up, for the pipeline to find whatever changed: a few of its looks."""
MAX_KEPT_SECONDS = 10.0
MAX_KEPT_BYTES = 16_000_000
"""Bounds on the delay and the memory when key frames are rare: 10 s at 12 Mbit/s."""
BURST = 2
"""A packet this many times the largest of the last still stretch suggests motion."""
SMALLEST_BURST = 500
"""Bytes. A noiseless scene's packets are little but headers, and double for no reason."""


class Shot(NamedTuple):
    frame: av.VideoFrame | None
    asleep: bool = False
    behind: float = 0.0


class Dozer:
    def __init__(self, decoder: Decoder, doze: Doze) -> None:
        self._decoder, self._doze = decoder, doze
        self._kept: list[Packet] = []
        """From a key frame to the newest packet; or nothing, if that would be too much."""
        self._kept_bytes = 0
        self._shown: av.VideoFrame | None = None
        self._asleep = False
        self._woke_at = -math.inf
        self._burst = math.inf

    def shots(self, packets: Iterable[Packet]) -> Iterator[Shot]:
        for packet in packets:
            yield from self._doze_on(packet) if self._asleep else self._watch(packet)
        if self._asleep:
            yield from self._catch_up()

    def _watch(self, packet: Packet) -> Iterator[Shot]:
        if packet.is_keyframe:
            self._keep_only([])
        if (packet.is_keyframe or self._kept) and not self._keep(packet):
            self._keep_only([])
        frames = self._decoder.decode(packet)
        self._shown = frames[-1] if frames else self._shown
        yield from [Shot(frame) for frame in frames] or [Shot(None)]
        rested = abs(self._decoder.time_of(packet) - self._woke_at) >= STAY_AWAKE
        if self._doze.quiet and rested and self._kept and self._shown:
            self._doze.changed(self._decoder.upright(self._shown))  # what key frames must match
            self._asleep = True

    def _doze_on(self, packet: Packet) -> Iterator[Shot]:
        has_room = self._keep(packet)
        is_burst = not packet.is_keyframe and packet.size > self._burst
        if not has_room or is_burst or not self._doze.quiet:
            yield from self._catch_up()
        elif not packet.is_keyframe or self._kept_seconds() < CHECK_GAP:
            yield Shot(None, asleep=True)
        elif (frame := self._peek(packet)) and not self._doze.changed(self._decoder.upright(frame)):
            sizes = [kept.size for kept in self._kept if not kept.is_keyframe]
            self._burst = max(BURST * max(sizes, default=math.inf), SMALLEST_BURST)
            self._keep_only([packet])
            self._shown = frame
            yield Shot(frame)
        else:
            yield from self._catch_up()

    def _peek(self, key: Packet) -> av.VideoFrame | None:
        self._decoder.restart()
        return next(iter(self._decoder.decode(key) or self._decoder.decode(None)), None)

    def _catch_up(self) -> Iterator[Shot]:
        kept, now = self._kept, self._decoder.time_of(self._kept[-1])
        self._asleep, self._woke_at = False, now
        self._decoder.restart()
        shown_until = self._shown and self._shown.time
        shown_until = -math.inf if shown_until is None else shown_until
        for packet in kept:
            for frame in self._decoder.decode(packet):
                if frame.time is not None and frame.time > shown_until:
                    self._shown = frame
                    yield Shot(frame, behind=min(max(now - frame.time, 0), MAX_KEPT_SECONDS))
        self._keep_only(kept[max(n for n, packet in enumerate(kept) if packet.is_keyframe) :])

    def _keep(self, packet: Packet) -> bool:
        """Return whether there is room for more."""
        self._kept.append(packet)
        self._kept_bytes += packet.size
        return self._kept_bytes < MAX_KEPT_BYTES and self._kept_seconds() < MAX_KEPT_SECONDS

    def _keep_only(self, packets: list[Packet]) -> None:
        self._kept, self._kept_bytes = packets, sum(packet.size for packet in packets)

    def _kept_seconds(self) -> float:
        first, last = map(self._decoder.time_of, (self._kept[0], self._kept[-1]))
        return abs(last - first)  # a camera's clock may jump back
