"""The daemon's events as server-sent events, with a short memory for callers who reconnect."""

import asyncio
import secrets
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from recognd.client import AsyncSubscriber, Event, GalleryChange, Gap, RecogndError, Silence
from recognd.protocol.events import Verdict
from recognd.protocol.requests import Label
from recognd.system.clock import steady

MAX_AGE = 60.0
"""Seconds after which an event is no longer news, and a `gap` is sent in its place."""
MAX_KEPT = 2000
TICK = 1.0
Type = Literal["identity", "departure", "camera", "gallery", "heartbeat"]
GAP, SILENCE = {"type": "gap"}, {"type": "silence"}


class Wanted(msgspec.Struct):
    """Each list that is not empty narrows the events that have such a field."""

    type: list[Type] = []
    camera: list[Label] = []
    verdict: list[Verdict] = []

    def admits(self, event: Mapping[str, object]) -> bool:
        return event in (GAP, SILENCE) or all(
            event[field] in values
            for field, values in msgspec.structs.asdict(self).items()
            if values and field in event
        )


class _Entry(NamedTuple):
    number: int
    expires: float
    event: Mapping[str, object]


class Feed:
    def __init__(self, runtime_dir: Path) -> None:
        self._runtime_dir = runtime_dir
        self._run = secrets.token_hex(4)
        """Tells this process's ids from those of an earlier one."""
        self._entries: deque[_Entry] = deque(maxlen=MAX_KEPT)
        self._latest = 0
        self.gallery_changed_at = 0.0
        self._news = asyncio.Event()
        self._closed = False

    async def follow(self) -> None:
        while True:
            with suppress(RecogndError):  # any request fails alike, and says why
                async with AsyncSubscriber(self._runtime_dir) as events:
                    async for event in events:
                        self.add(event)
            await asyncio.sleep(TICK)

    def add(self, event: Event) -> None:
        if isinstance(event, Gap | Silence):
            return self._append(GAP if isinstance(event, Gap) else SILENCE, MAX_AGE)
        if isinstance(event, GalleryChange):
            self.gallery_changed_at = event.time
        if isinstance(event, GalleryChange) and event.action == "forgotten":
            kept = [entry for entry in self._entries if entry.event.get("person") != event.person]
            self._entries = deque(kept, MAX_KEPT)
        self._append(event.raw, MAX_AGE - event.age)

    def close(self) -> None:
        self._closed = True
        self._news.set()

    async def stream(
        self, last_id: str | None, wanted: Wanted, is_allowed: Callable[[], bool]
    ) -> AsyncIterator[bytes]:
        """Every caller reads the one memory, so a slow one costs nothing, and just gets a gap."""
        place = self._place_after(last_id)
        yield b"retry: 1000\n\n" if last_id else b"retry: 1000\nid: %s\n\n" % self._id(place)
        while not self._closed and is_allowed():
            news, latest = self._news, self._latest
            yield b"".join(self._since(place, wanted)) or b":\n\n"
            place = latest
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK):
                    await news.wait()

    def _place_after(self, last_id: str | None) -> int:
        """Return -1, which is before everything and so makes a gap, for an id that is not ours."""
        if not last_id:
            return self._latest
        run, _, number = last_id.partition("-")
        is_ours = run == self._run and number.isdecimal() and len(number) < 20
        return int(number) if is_ours and int(number) <= self._latest else -1

    def _since(self, place: int, wanted: Wanted) -> list[bytes]:
        now = steady()
        newer = takewhile(lambda entry: entry.number > place, reversed(self._entries))
        fresh = [entry for entry in newer if entry.expires > now][::-1]
        messages = [
            self._message(number, event)
            for number, _, event in fresh
            if wanted.admits(event) and (event["type"] != "heartbeat" or number == self._latest)
        ]
        if len(fresh) < self._latest - place:
            messages.insert(0, self._message(fresh[0].number - 1 if fresh else self._latest, GAP))
        if fresh and not messages:  # so that a caller who wants few events resumes from here
            messages.append(b"id: %s\n\n" % self._id(self._latest))
        return messages

    def _append(self, event: Mapping[str, object], lifetime: float) -> None:
        self._latest += 1
        self._entries.append(_Entry(self._latest, steady() + lifetime, event))
        while self._entries and self._entries[0].expires <= steady():
            self._entries.popleft()
        self._news.set()
        self._news = asyncio.Event()

    def _message(self, number: int, event: Mapping[str, object]) -> bytes:
        fields = self._id(number), str(event["type"]).encode(), msgspec.json.encode(event)
        return b"id: %s\nevent: %s\ndata: %s\n\n" % fields

    def _id(self, number: int) -> bytes:
        return f"{self._run}-{number}".encode()
