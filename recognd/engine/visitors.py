"""Recent visits with their best faces. Held in memory only, and bounded."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from recognd.engine.envelope import unix_time
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.events import Verdict
from recognd.protocol.person import Person
from recognd.protocol.visits import RecentVisit
from recognd.recognition.matcher import Match
from recognd.recognition.visit import Visit
from recognd.vision.portrait import Portrait

MAX_VISITS = 24
MAX_AGE = 24 * 3600.0
VISITS_TO_ENROL = 5


class Correction(NamedTuple):
    """What it takes to undo one."""

    person: str
    digests: list[str]
    """Of the photos that it gave them."""
    match: Match
    visitor: str | None
    """These two are as they were before it."""


class Visitors:
    def __init__(self, present: Callable[[], list[Visit]] = list) -> None:
        self.corrections: WeakKeyDictionary[Visit, Correction] = WeakKeyDictionary()
        self._owners: WeakKeyDictionary[Visit, str] = WeakKeyDictionary()
        self._present = present
        self._ended: deque[Visit] = deque(maxlen=MAX_VISITS)

    def remember(self, visit: Visit) -> None:
        if visit.portraits:
            self._ended.append(visit)

    def expire(self, now: float) -> None:
        while self._ended and now - self._ended[0].seen_at > MAX_AGE:
            self._ended.popleft()

    def claim(self, visitors: list[str], person: Person) -> None:
        """Have these returning strangers' visits go when the person is forgotten."""
        self._owners.update({v: person.id for v in self._pictured() if v.visitor in visitors})

    def forget(self, person: Person) -> None:
        for visit in list(self._ended):
            if visit.is_named(person.id) or self._owners.get(visit) == person.id:
                self._ended.remove(visit)
        for visit, correction in list(self.corrections.items()):
            if correction.person == person.id:
                del self.corrections[visit]

    def replace(self, person_id: str, person: Person) -> None:
        """Follow a rename, an edit or a merge."""
        for visit in self._ended:
            if visit.is_named(person_id):
                self.relabel(visit, Match(Verdict.KNOWN, visit.match.score, person))

    def name_all(self, visitor: str, person: Person) -> None:
        for visit in self._ended:
            if visit.visitor == visitor:
                self.relabel(visit, Match(Verdict.KNOWN, visit.match.score, person))

    def relabel(self, visit: Visit, match: Match, visitor: str | None = None) -> None:
        """Record what a user has said of a visit that is over. An open one is judged afresh."""
        if visit not in self._present():
            visit.relabel(match)
            visit.visitor = visitor
            self._owners.pop(visit, None)

    def get(self, visit_id: str) -> Visit | None:
        return next((visit for visit in self._pictured() if visit.id == visit_id), None)

    def find(self, visit_id: str) -> Visit:
        if visit := self.get(visit_id):
            return visit
        problem = f"no recent visit with a usable face has the id {visit_id!r}"
        raise RecogndError(problem, Code.NOT_FOUND)

    def best_of(self, visitor: str) -> list[Portrait]:
        """Return the best face of each of a returning stranger's latest visits."""
        theirs = [visit for visit in self._pictured() if visit.visitor == visitor]
        return [visit.portraits[0][1] for visit in theirs[:VISITS_TO_ENROL]]

    def describe(self) -> list[RecentVisit]:
        return [
            RecentVisit(
                **vars(visit.facts()),
                time=unix_time(visit.started),
                duration=visit.duration,
                present=visit not in self._ended,
                corrected=visit in self.corrections,
            )
            for visit in self._pictured()
        ]

    def _pictured(self) -> list[Visit]:
        """List the open visits and the recent ones, newest first."""
        visits = [visit for visit in (*self._present(), *self._ended) if visit.portraits]
        return sorted(visits, key=lambda visit: -visit.started)
