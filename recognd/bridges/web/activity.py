"""What is going on: the daemon's own account, and what only its events can tell."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.concurrency import run_in_threadpool

from recognd.client import AsyncSubscriber, Control, Departure, GalleryChange, RecogndError

RETRY_SECONDS = 1.0
MAX_MISSED = 20
MAX_AGE = 24 * 3600.0


class Activity:
    def __init__(self, control: Control, runtime_dir: Path) -> None:
        self._control, self._runtime_dir = control, runtime_dir
        self._missed: deque[dict[str, Any]] = deque(maxlen=MAX_MISSED)
        """Visits without a usable face, of which the daemon keeps nothing. None has a name."""
        self._changed_at = 0.0

    async def follow(self) -> None:
        while True:
            with suppress(RecogndError):  # `overview` fails alike, and the page says why
                await self._read_events()
            await asyncio.sleep(RETRY_SECONDS)

    async def _read_events(self) -> None:
        async with AsyncSubscriber(self._runtime_dir, types=[Departure, GalleryChange]) as events:
            async for event in events:
                if isinstance(event, GalleryChange):
                    self._changed_at = event.time
                elif isinstance(event, Departure) and event.verdict == "unsure":
                    await run_in_threadpool(self._note_if_missed, event)

    def overview(self) -> dict[str, Any]:
        """`gallery` changes whenever the gallery may have."""
        status = self._control.status()
        missed = [visit for visit in self._missed.copy() if time.time() - visit["time"] < MAX_AGE]
        present = [visit | {"time": visit["since"], "present": True} for visit in status["present"]]
        pictured = [visit | {"pictured": True} for visit in self._control.visitors()]
        visits = {visit["visit"]: visit for visit in (*present, *missed, *pictured)}
        return {
            "status": status,
            "visits": sorted(visits.values(), key=lambda visit: -visit["time"]),
            "gallery": f"{status['boot']} {status['people']} {self._changed_at}",
        }

    def _note_if_missed(self, event: Departure) -> None:
        if all(visit["visit"] != event.visit for visit in self._control.visitors()):
            self._missed.append({**event.raw, "time": event.time - event.duration})
