"""What is going on: the daemon's own account, and what only its events can tell."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, fields

from msgspec import Struct
from starlette.concurrency import run_in_threadpool

from recognd.bridges.web.bodies import MAX_UPLOAD_BYTES
from recognd.client import Control, Departure, Event, GalleryChange, RecogndError
from recognd.client.control import PROMPT
from recognd.protocol.events import Verdict, VisitFacts
from recognd.protocol.status import Report, Status
from recognd.protocol.visits import RecentVisit, Visitors

MAX_MISSED = 20
MAX_AGE = 24 * 3600.0


@dataclass(frozen=True)
class ShownVisit(RecentVisit):
    pictured: bool


class Overview(Struct):
    status: Report
    visits: list[ShownVisit]
    gallery: str
    """Changes whenever the gallery may have."""
    upload_limit: int = MAX_UPLOAD_BYTES


class Activity:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._missed: deque[ShownVisit] = deque(maxlen=MAX_MISSED)
        """Visits without a usable face, which the daemon does not list. None has a name."""
        self._changed_at = 0.0

    async def hear(self, event: Event) -> None:
        if isinstance(event, GalleryChange):
            self._changed_at = event.time
        elif isinstance(event, Departure) and event.verdict is Verdict.UNSURE:
            with suppress(RecogndError):  # `overview` fails alike, and the page says why
                await run_in_threadpool(self._note_if_missed, event)

    def overview(self) -> Overview:
        status = self._control.ask(Status(), PROMPT)
        present = [_faceless(each, each.since, 0, present=True) for each in status.present]
        missed = [visit for visit in self._missed.copy() if time.time() - visit.time < MAX_AGE]
        pictured = [ShownVisit(**vars(visit), pictured=True) for visit in self._recent()]
        visits = {visit.visit: visit for visit in (*present, *missed, *pictured)}
        newest_first = sorted(visits.values(), key=lambda visit: -visit.time)
        return Overview(status, newest_first, f"{status.boot} {status.people} {self._changed_at}")

    def _recent(self) -> list[RecentVisit]:
        return self._control.ask(Visitors(), PROMPT).visitors

    def _note_if_missed(self, event: Departure) -> None:
        if all(visit.visit != event.visit for visit in self._recent()):
            start = event.time - event.duration
            self._missed.append(_faceless(event, start, event.duration, present=False))


def _faceless(visit: VisitFacts, start: float, duration: float, present: bool) -> ShownVisit:
    facts = {field.name: getattr(visit, field.name) for field in fields(VisitFacts)}
    return ShownVisit(
        **facts, time=start, duration=duration, present=present, corrected=False, pictured=False
    )
