"""Recent visits with their best faces. Held in memory only, and bounded."""

from collections import deque
from collections.abc import Iterable

from recognd.engine.envelope import unix_time
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.events import Verdict
from recognd.protocol.person import Person
from recognd.protocol.visits import RecentVisit
from recognd.recognition.matcher import Match
from recognd.recognition.visit import Visit

MAX_VISITS = 24
MAX_AGE = 24 * 3600.0


class Visitors:
    def __init__(self) -> None:
        self._ended: deque[Visit] = deque(maxlen=MAX_VISITS)

    def remember(self, visit: Visit) -> None:
        if visit.portraits:
            self._ended.append(visit)

    def expire(self, now: float) -> None:
        while self._ended and now - self._ended[0].seen_at > MAX_AGE:
            self._ended.popleft()

    def forget(self, person: Person) -> None:
        for visit in self._named(person):
            self._ended.remove(visit)

    def rename(self, person: Person) -> None:
        for visit in self._named(person):
            self.correct(visit, person)

    def correct(self, visit: Visit, person: Person | None) -> None:
        """Record what a user has said of a visit that is over. An open one is judged afresh."""
        if visit in self._ended:
            verdict = Verdict.KNOWN if person else Verdict.STRANGER
            visit.announced = Match(verdict, visit.match.score, person)

    def find(self, visit_id: str, present: Iterable[Visit]) -> Visit:
        for visit in (*present, *self._ended):
            if visit.id == visit_id and visit.portraits:
                return visit
        problem = f"no recent visit with a usable face has the id {visit_id!r}"
        raise RecogndError(problem, Code.NOT_FOUND)

    def describe(self, present: Iterable[Visit]) -> list[RecentVisit]:
        """List the open visits and the recent ones, newest first."""
        visits = [visit for visit in (*present, *self._ended) if visit.portraits]
        return [
            RecentVisit(
                **vars(visit.facts()),
                time=unix_time(visit.started),
                duration=visit.duration,
                present=visit not in self._ended,
            )
            for visit in sorted(visits, key=lambda visit: -visit.started)
        ]

    def _named(self, person: Person) -> list[Visit]:
        return [v for v in self._ended if v.match.person and v.match.person.id == person.id]
