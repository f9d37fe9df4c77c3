"""Whether a visit's face is really there, from what the liveness checks say of it over time."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from recognd.host.guard import GuardedLiveness
from recognd.plugin import Detection, Image
from recognd.protocol.errors import PluginFault
from recognd.protocol.events import Liveness
from recognd.settings import LivenessPolicy

DECISIVE = 1.0
MOST = 1.5
"""What one check can count for, so that a wild answer cannot outweigh the others."""
LOOKS_FOR_LIVE = 3
CHANCES = 5
"""Only a visit's first looks that tell anything can make it live, so trying on gains nothing."""
STEP, FIRST_GAP = 0.1, 0.3
"""Seconds between those looks: they grow by a step up to this, and are all over within a second."""
DOUBT_GAP = 1.0
"""Seconds between later looks at a face that is in doubt."""


class LivenessState:
    """A spoof stays one for the rest of the visit. `live` can be lost, but not won back."""

    def __init__(
        self, checks: Sequence[GuardedLiveness] = (), policy: LivenessPolicy = "off"
    ) -> None:
        self.answer = Liveness.UNKNOWN
        self.checks = () if policy == "off" else checks
        self._must_be_live = policy == "require-live"
        self._memories: dict[str, dict[str, Any]] = defaultdict(dict)
        self._evidence: dict[str, float] = {}
        self._looked_at: dict[str, float] = defaultdict(lambda: -math.inf)
        self._first: list[float] = []
        self._latest: deque[float] = deque(maxlen=2)
        self._total = 0.0
        """These three are of the looks that told anything."""
        self._silent_looks = 0
        self._has_chances = True
        self._is_doubted = self._is_final = self._had_name = False

    @property
    def leans_to_spoof(self) -> bool:
        return bool(self._latest) and min(self._total, self._latest[-1]) < 0

    @property
    def allows_name(self) -> bool:
        """Whether a name that has been given may stay."""
        if self._must_be_live:
            return self.answer is Liveness.LIVE
        return self.answer is not Liveness.SPOOF

    @property
    def allows_new_name(self) -> bool:
        return self.allows_name and not (self.leans_to_spoof or self._awaits_second_look)

    @property
    def is_urgent(self) -> bool:
        """Whether the next look may let a name out, or take one back."""
        is_alarming = bool(self._latest) and self._latest[-1] <= -DECISIVE
        return (is_alarming or self._awaits_second_look) and self.answer is not Liveness.SPOOF

    @property
    def _awaits_second_look(self) -> bool:
        return len(self._latest) == 1 and self._total < DECISIVE and not self._is_final

    def doubt(self) -> None:
        """Note that the face may have been replaced."""
        self._is_doubted = True

    def expect_name(self) -> None:
        """Note that the face has come to match somebody. What is settled may be another face's."""
        is_settled = self.answer is Liveness.LIVE or not self._has_chances
        if not self._had_name and is_settled and self.answer is not Liveness.SPOOF:
            self.answer, self._first, self._has_chances = Liveness.UNKNOWN, [], True
            self._looked_at.clear()
        self._had_name = True

    def due(self, time: float) -> list[GuardedLiveness]:
        """Return the checks that should look now."""
        if self.answer is Liveness.SPOOF:
            return []
        return [
            check
            for check in self.checks
            if time - self._looked_at[check.name] >= min(self._gap(check), check.interval) - 1e-3
        ]

    def look(
        self, checks: Sequence[GuardedLiveness], frame: Image, face: Detection, time: float
    ) -> None:
        self._is_doubted = False
        for check in checks:
            self._evidence[check.name], self._looked_at[check.name] = 0, time
            with suppress(PluginFault):
                evidence = check.look(frame, face, time, self._memories[check.name])
                self._evidence[check.name] = min(max(evidence, -MOST), MOST)
        if any(self._evidence[check.name] for check in checks):
            self._weigh(sum(self._evidence.values()))
        else:
            self._silent_looks += 1

    def finish(self, *, is_still: bool = False) -> None:
        """No other look will come. A still never had more to give, so one can make it live."""
        self._is_final = True
        if self._first and self.answer is Liveness.UNKNOWN:
            if fmean(self._first) <= -DECISIVE:
                self.answer = Liveness.SPOOF
            elif is_still and fmean(self._first) >= DECISIVE and not self.leans_to_spoof:
                self.answer = Liveness.LIVE

    def close(self) -> None:
        """A visit is remembered for hours, and must not keep plugins or their pictures alive."""
        self.checks = ()
        self._memories.clear()

    def _weigh(self, evidence: float) -> None:
        self._latest.append(evidence)
        self._total += evidence
        lately = sum(self._latest) / 2
        if lately <= -DECISIVE:
            self.answer = Liveness.SPOOF
        elif self.answer is Liveness.LIVE and lately < 0:
            self.answer = Liveness.UNKNOWN
        elif self.answer is Liveness.UNKNOWN and self._has_chances:
            self._first.append(evidence)
            is_enough = len(self._first) >= LOOKS_FOR_LIVE and not self.leans_to_spoof
            if is_enough and fmean(self._first) >= DECISIVE:
                self.answer = Liveness.LIVE
            self._has_chances = self.answer is Liveness.UNKNOWN and len(self._first) < CHANCES

    def _gap(self, check: GuardedLiveness) -> float:
        if self.is_urgent:
            return STEP
        if self._has_chances and self._first:
            return min(STEP * len(self._first), FIRST_GAP)
        if self._latest and self._latest[-1] < 0 <= self._latest[0]:
            return FIRST_GAP
        if not self._evidence.get(check.name):  # it may have an opinion a step nearer
            return min(FIRST_GAP * max(self._silent_looks / CHANCES, 1), DOUBT_GAP)
        return DOUBT_GAP if self._is_doubted or self.leans_to_spoof else math.inf


def of_stills(
    checks: Sequence[GuardedLiveness], stills: Iterable[tuple[Image, Detection]]
) -> LivenessState:
    """Judge one face by all the pictures that there are of it."""
    state = LivenessState(checks, "refuse-spoofs")
    for time, (image, face) in enumerate(stills if checks else ()):
        state.look(checks, image, face, time)
    state.finish(is_still=True)
    return state
