"""Strangers who return: a second, bounded gallery that fills itself, and gives ids, never names."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace

from recognd.plugin import Floats
from recognd.protocol.events import Liveness, Verdict
from recognd.protocol.names import new_id
from recognd.protocol.person import Person
from recognd.recognition.evidence import Sample, stacked
from recognd.recognition.fusion import Member
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Vectors
from recognd.recognition.visit import Visit

MAX_STRANGERS = 1000
"""Beyond that, whoever has stayed away longest is dropped."""
CALLS_KEPT = 5
MIX_UP_RATE = 0.02
"""Their matcher's `false_accept_rate`: a bound, which docs/history.md shows to be a loose one."""
CLEAR_OF_A_NAME = 1.0
"""How far below the threshold an `unsure` visit must score, not to be someone enrolled."""


@dataclass(frozen=True)
class Call:
    """One visit by a stranger."""

    visit: str
    camera: str
    face: Sample
    """The best one, with the time at which the visit began."""


@dataclass
class Stranger:
    id: str
    calls: list[Call] = field(default_factory=list)
    picture: tuple[str, bytes, list[float]] | None = None
    """Once they have returned: a call's visit, with its JPEG and geometry."""
    named: frozenset[str] = frozenset()
    """The visits of calls that a user has put a name to. They count again if that is undone."""


class Strangers:
    """Shared by the cameras' pipelines, on their one thread."""

    def __init__(self) -> None:
        """It keeps nobody until it is told, by `adopt`, for how long it may."""
        self._known: dict[str, Stranger] = {}
        """Whoever came last is last."""
        self._members: Mapping[str, Member] = {}
        self.adopt({}, 0)

    def __len__(self) -> int:
        return len(self._known)

    def adopt(self, members: Mapping[str, Member], lifetime: float) -> None:
        """Change to new extractors, and to keeping each face for so many seconds."""
        same = {(name, member.fingerprint) for name, member in members.items()} == {
            (name, member.fingerprint) for name, member in self._members.items()
        }
        self._members, self._lifetime = members, lifetime
        self._matcher = Matcher(members, MIX_UP_RATE)
        if not (same and lifetime):
            self._known.clear()
        for stranger in list(self._known.values()):
            self._keep(stranger, stranger.calls)

    def admit(self, visit: Visit, gallery: Matcher, *, is_over: bool = False) -> None:
        """Give a visit its visitor id, or take it away. This is the only way in from a camera."""
        if not (self._lifetime and _is_a_strangers(visit, gallery)):
            self.withdraw(visit)
            return
        if visit.visitor not in self._known:
            earlier = self.recognise(visit.evidence.vectors(), visit.evidence.weights())
            visit.visitor = earlier or visit.visitor or new_id(6)
        best = visit.portraits[0][0] if visit.portraits else visit.evidence.samples[-1]
        face = replace(best, time=visit.started)
        stranger = self._known.pop(visit.visitor, None) or Stranger(visit.visitor)
        others = [call for call in stranger.calls if call.visit != visit.id]
        stranger.calls = [*others, Call(visit.id, visit.camera, face)][-CALLS_KEPT:]
        self.add([stranger])
        if is_over and len(stranger.calls) > 1 and visit.portraits:
            stranger.picture = (visit.id, *visit.portraits[0][1].encode())

    def withdraw(self, visit: Visit) -> None:
        """Unlearn a visit that has turned out to be no stranger's."""
        if stranger := self._known.get(visit.visitor or ""):
            self._keep(stranger, [call for call in stranger.calls if call.visit != visit.id])
        visit.visitor = None

    def recognise(self, faces: Vectors, weights: Floats | None = None) -> str | None:
        # Unlike a name, an id goes to the best of two rivals: they are most likely one person,
        # who was missed once, and would otherwise get a further id at each visit.
        match = self._matcher.match(faces, weights)
        return (
            match.nearest.id if match.nearest and match.score >= self._matcher.threshold else None
        )

    def add(self, strangers: Iterable[Stranger]) -> None:
        for stranger in strangers:
            self._known[stranger.id] = stranger
            self._keep(stranger, stranger.calls)
            if len(self._known) > MAX_STRANGERS:
                self.drop([next(iter(self._known))])

    def get(self, visitor: str) -> Stranger | None:
        return self._known.get(visitor)

    def returning(self) -> list[Stranger]:
        return [replace(each) for each in self._known.values() if len(each.calls) > 1]

    def clear(self) -> None:
        self.drop([*self._known])

    def drop(self, visitors: Iterable[str]) -> None:
        for visitor in visitors:
            self._known.pop(visitor, None)
            self._matcher.remove(visitor)

    def like(self, faces: Vectors) -> list[str]:
        """Return the ids of whichever strangers have these faces."""
        found = []
        while visitor := self.recognise(faces):
            self._matcher.remove(visitor)  # so that the next best shows
            found.append(visitor)
        self.add([self._known[visitor] for visitor in found])
        return found

    def follow(self, visitors: Mapping[str, str | None], erased: Set[str]) -> None:
        """Take in what the history now says: some visits' visitor ids, and which are gone."""
        for stranger in list(self._known.values()):
            visits = {call.visit for call in stranger.calls}
            if changed := {visit for visit in visits if visit in visitors or visit in erased}:
                named = {visit for visit in changed if not visitors.get(visit)}
                stranger.named = stranger.named - changed | named
                self._keep(stranger, [call for call in stranger.calls if call.visit not in erased])

    def expire(self, now: float) -> None:
        oldest = now - self._lifetime
        for stranger in [each for each in self._known.values() if each.calls[0].face.time < oldest]:
            self._keep(stranger, [call for call in stranger.calls if call.face.time >= oldest])

    def _keep(self, stranger: Stranger, calls: list[Call]) -> None:
        stranger.calls = calls
        if stranger.picture and all(call.visit != stranger.picture[0] for call in calls):
            stranger.picture = None
        if faces := [call.face for call in calls if call.visit not in stranger.named]:
            self._matcher.put(Person(stranger.id, ""), stacked(faces))
        elif calls:
            self._matcher.remove(stranger.id)
        else:
            self.drop([stranger.id])


def _is_a_strangers(visit: Visit, gallery: Matcher) -> bool:
    """Whether anything may be learned from a visit."""
    if not visit.evidence or visit.is_forgotten or visit.match.person:
        return False
    if visit.liveness.answer is Liveness.SPOOF or visit.liveness.leans_to_spoof:
        return False
    leaning = visit.leaning
    if Verdict.STRANGER in (visit.match.verdict, leaning.verdict):
        return True
    return leaning.nearest is not None and leaning.score < gallery.threshold - CLEAR_OF_A_NAME
