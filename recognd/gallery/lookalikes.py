"""Keeping track of who in the gallery has the same face as someone else."""

import time
from collections.abc import Callable

from recognd.protocol.person import Person
from recognd.recognition.evidence import joined
from recognd.recognition.lookalikes import Roll
from recognd.recognition.stages import Vectors

MAX_PAIRS = 20
"""The search goes on once some of them have been dealt with."""


class Lookalikes:
    def __init__(self, matcher: Roll, faces_of: Callable[[Person], list[Vectors]]) -> None:
        self.pairs: list[tuple[Person, Person]] = []
        """Replaced rather than changed, so that any thread may read it."""
        self._matcher, self._faces_of = matcher, faces_of
        self._unchecked: dict[str, Person] = {}

    def note(self, person: Person) -> None:
        """Have a new or changed person checked, before those who were noted earlier."""
        self.drop(person.id)
        self._unchecked[person.id] = person

    def drop(self, person_id: str) -> None:
        self._unchecked.pop(person_id, None)
        self.pairs = [pair for pair in self.pairs if person_id not in (pair[0].id, pair[1].id)]

    def check(self, seconds: float) -> None:
        """Check one person, and more while time is left: all pairs of thousands take minutes."""
        deadline = time.monotonic() + seconds
        while self._unchecked and len(self.pairs) < MAX_PAIRS:
            _, person = self._unchecked.popitem()
            others = self._matcher.others_like(person, joined(self._faces_of(person)))
            new = [(person, other) for other in others if (other, person) not in self.pairs]
            self.pairs = [*self.pairs, *new[:1]]  # any more show once these two are merged
            if time.monotonic() >= deadline:
                return
