"""Whether a visit's face is really there, from what the liveness checks say of it over time."""

import math
from collections import defaultdict
from collections.abc import Sequence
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
LOOKS_FOR_A_LOCK = 3
CHANCES = 4
"""Only a visit's first looks that tell anything can make it live, so trying on gains nothing."""
FIRST_GAP = 0.3
"""Seconds between those looks: time for a face to move, and for a screen's glare to change."""
SHORTEST_GAP, LONGEST_GAP = 1.0, 3.0
"""Seconds between looks at a face that keeps changing, and at one that has stayed long."""


class Vitals:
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
        self._first_looks: list[float] = []
        self._latest = 0.0
        self._started: float | None = None
        self._is_doubted = False

    @property
    def is_suspect(self) -> bool:
        """Whether the latest look said spoof, and the next must settle it."""
        return self._latest <= -DECISIVE and self.answer is not Liveness.SPOOF

    @property
    def allows_name(self) -> bool:
        if self._must_be_live:
            return self.answer is Liveness.LIVE
        return self.answer is not Liveness.SPOOF

    def close(self) -> None:
        """A visit is remembered for hours, and must not keep plugins or their pictures alive."""
        self.checks = ()
        self._memories.clear()

    def doubt(self) -> None:
        """Note that the face may have been replaced."""
        self._is_doubted = any(check.plugin.confirms for check in self.checks)

    def due(self, time: float) -> list[GuardedLiveness]:
        """Return the checks that should look now."""
        if self.answer is Liveness.SPOOF:
            return []
        undecided = self.answer is Liveness.UNKNOWN and 0 < len(self._first_looks) < CHANCES
        is_hopeful = undecided and min(self._first_looks) > 0
        age = 0 if self._started is None else time - self._started
        if self.is_suspect:
            return list(self.checks)

        def gap(check: GuardedLiveness) -> float:
            if is_hopeful:
                return FIRST_GAP
            if self._is_doubted:
                return min(check.interval, SHORTEST_GAP)
            if self._evidence.get(check.name):
                return max(check.interval, min(age / 2, LONGEST_GAP))
            # One that had nothing to say may have as soon as the face is a step nearer.
            longest = SHORTEST_GAP if check.plugin.confirms else LONGEST_GAP
            return max(min(check.interval, FIRST_GAP), min(age / 2, longest))

        return [
            each for each in self.checks if time - self._looked_at[each.name] >= gap(each) - 1e-3
        ]

    def look(
        self,
        checks: Sequence[GuardedLiveness],
        frame: Image,
        face: Detection,
        time: float,
        *,
        sparse: bool,
    ) -> None:
        """`sparse`: there may be no other frame, so this one must do."""
        self._started = time if self._started is None else self._started
        self._is_doubted &= not any(check.plugin.confirms for check in checks)
        for check in checks:
            self._evidence[check.name], self._looked_at[check.name] = 0, time
            with suppress(PluginFault):
                evidence = check.look(frame, face, time, self._memories[check.name])
                self._evidence[check.name] = min(max(evidence, -MOST), MOST)
        earlier, self._latest = self._latest, sum(self._evidence.values())
        is_news = any(self._evidence[check.name] for check in checks)
        if (self._latest if sparse else (earlier + self._latest) / 2) <= -DECISIVE:
            self.answer = Liveness.SPOOF
        elif is_news and self.answer is Liveness.LIVE:
            is_contested = min(self._evidence.values()) < 0 < max(self._evidence.values())
            if max(earlier, self._latest) < 0 or (is_contested and self._latest < DECISIVE):
                self.answer, self._first_looks = Liveness.UNKNOWN, [0] * CHANCES
        elif is_news and self.answer is Liveness.UNKNOWN and len(self._first_looks) < CHANCES:
            self._first_looks.append(self._latest)
            must_wait = self._must_be_live and len(self._first_looks) < LOOKS_FOR_A_LOCK
            if fmean(self._first_looks) >= DECISIVE and (sparse or not must_wait):
                self.answer = Liveness.LIVE


def liveness_of_still(checks: Sequence[GuardedLiveness], image: Image, face: Detection) -> Liveness:
    vitals = Vitals(checks, "refuse-spoofs")
    vitals.look(checks, image, face, 0, sparse=True)
    return vitals.answer
