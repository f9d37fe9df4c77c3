"""Comparing faces with everyone in the gallery, and coming to a verdict."""

import math
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from recognd.plugin import Floats, Labels
from recognd.protocol.doubts import Doubt, Flaw
from recognd.protocol.errors import PluginFault
from recognd.protocol.events import Verdict
from recognd.protocol.person import Person
from recognd.recognition.calibration import FAMILIAR, MOST_REFUNDED, Comparison, Template, threshold
from recognd.recognition.fusion import Member, Panel, fuse, panels
from recognd.recognition.stages import Vectors
from recognd.recognition.table import TemplateTable

RIVAL_MARGIN = 0.5
"""The lead that the best person needs over the next: half a deviation of strangers' scores."""
SAME_PERSON = 2.5
"""The `likeness` that confirms a face whose owner is hardly in doubt: one stranger's in 160."""
SHORTLIST = 64
"""In a larger gallery a panel's strongest member picks this many people for the others to score."""

Templates: TypeAlias = dict[str, Template]


@dataclass(frozen=True)
class Match:
    verdict: Verdict
    score: float = 0.0
    nearest: Person | None = None
    """Who scored highest, whatever the verdict. Never to be given as a name: see `person`."""
    doubt: Doubt | Flaw = Doubt.NO_EVIDENCE
    """Means nothing unless the verdict is `unsure`."""

    @property
    def person(self) -> Person | None:
        return self.nearest if self.verdict is Verdict.KNOWN else None


class Matcher:
    """Holds one template per person. Safe to change from one thread while another matches."""

    def __init__(self, members: Mapping[str, Member], false_accept_rate: float) -> None:
        self._members, self._panels = members, panels(members)
        self._false_accept_rate = false_accept_rate
        self._lock = threading.Lock()
        self._table = TemplateTable()
        self._people: dict[str, Person] = {}
        self._impostors: dict[str, Sequence[Vectors]] = {}

    def __len__(self) -> int:
        return len(self._people)

    @property
    def threshold(self) -> float:
        return threshold(self._false_accept_rate, len(self))

    def put(self, person: Person, vectors: Vectors, impostors: Sequence[Vectors] = ()) -> None:
        """Add or replace a person. `impostors` are faces that were wrongly given their name."""
        templates = self._pooled(vectors)
        with self._lock:
            self._table.put(person.id, templates)
            self._people[person.id] = person
            self._impostors[person.id] = impostors

    def remove(self, person_id: str) -> None:
        with self._lock:
            if self._people.pop(person_id, None):
                self._table.remove(person_id)
                del self._impostors[person_id]

    def match(self, faces: Vectors, weights: Floats | None = None, discount: float = 0) -> Match:
        """Judge one or more faces of the same person, pooled. `discount` comes off every score."""
        if not (probe := self._pooled(faces, weights)):
            return Match(Verdict.UNSURE)
        with self._lock:
            if not self._people:
                return Match(Verdict.STRANGER)
            scores, shortfalls = self._compare(probe, SHORTLIST)
            person = self._people[self._table.keys[scores.argmax()]]
            impostors, needed = self._impostors[person.id], self.threshold
            [is_named], [is_stranger] = self.verdicts(Comparison(scores - discount, shortfalls))
        if (score := float(scores.max()) - discount) == -np.inf:
            return Match(Verdict.UNSURE)
        rejections = [self.likeness(faces, impostor) for impostor in impostors]
        if is_stranger or any(like and like > max(score, needed) for like in rejections):
            return Match(Verdict.STRANGER, score, person)
        if None in rejections:
            return Match(Verdict.UNSURE, score, person)
        if is_named:
            return Match(Verdict.KNOWN, score, person)
        deciding = next(name for panel in self._panels for name in panel if name in probe)
        doubt = Doubt.UNFAMILIAR if probe[deciding].novelty > FAMILIAR else Doubt.WEAK
        return Match(Verdict.UNSURE, score, person, Doubt.RIVALS if score >= needed else doubt)

    def compare_each(self, faces: Vectors) -> Comparison:
        """Compare n unrelated faces at once with the people, in the order that they were put."""
        with self._lock:
            return self._compare(self._pooled(faces, apart=True), len(self))

    def verdicts(self, comparison: Comparison) -> tuple[Labels, Labels]:
        """Tell for each face whether its best person is named, and whether it is a stranger's."""
        best = comparison.scores.max(axis=1)
        contenders = np.count_nonzero(comparison.scores > best[:, None] - RIVAL_MARGIN, axis=1)
        passes = best >= self.threshold
        return passes & (contenders == 1), ~passes & (comparison.shortfalls > 0).all(axis=1)

    def scores_for(self, people: Sequence[Person], faces: Vectors) -> list[float]:
        """Return the pooled faces' score for each person, or -inf if they have been removed."""
        with self._lock:
            [scores] = self._compare(self._pooled(faces), SHORTLIST).scores
            return [
                float(scores[self._table.row(each.id)]) if each.id in self._people else -math.inf
                for each in people
            ]

    def against(
        self, faces: Vectors, others: Vectors, *, apart: bool = False, same_scene: bool = False
    ) -> Comparison | None:
        """Compare faces with others, as if those were enrolled. None: no extractor could.

        Faces from the `same_scene` share everything, so they get the most that a cohort could
        refund. That is too lenient to give a name by.
        """
        refund = MOST_REFUNDED * same_scene
        for panel in self._panels:
            with suppress(PluginFault, KeyError):
                probes = self._pooled({name: faces[name] for name in panel}, apart=apart)
                person = self._pooled({name: others[name] for name in panel})
                answers = [
                    self._members[name].compare(probes[name], person[name], None, refund)
                    for name in panel
                ]
                return fuse(panel, answers)
        return None

    def likeness(
        self, faces: Vectors, others: Vectors, *, same_scene: bool = False
    ) -> float | None:
        comparison = self.against(faces, others, same_scene=same_scene)
        return comparison.scores.item() if comparison else None

    def _pooled(
        self, faces: Vectors, weights: Floats | None = None, *, apart: bool = False
    ) -> Templates:
        """Make one template of all the faces or, `apart`, one of each."""
        return {
            name: member.pool(np.expand_dims(faces[name], int(apart)), weights)
            for name, member in self._members.items()
            if name in faces
        }

    def _compare(self, probes: Templates, shortlist: int) -> Comparison:
        """Ask the best panel that can answer for each person. If none can, both parts are -inf."""
        faces = max((len(probe.vector) for probe in probes.values()), default=1)
        scores, shortfalls = np.full((2, faces, len(self)), -np.inf, np.float32)
        waiting = np.ones(len(self), bool)
        for panel in self._panels:
            able = waiting & np.logical_and.reduce([self._table.filled(name) for name in panel])
            if panel.keys() <= probes.keys() and able.any():
                with suppress(PluginFault):
                    rows = np.flatnonzero(able)
                    scores[:, rows], shortfalls[:, rows] = self._ask(panel, probes, rows, shortlist)
                    waiting[able] = False
            if not waiting.any():
                break
        return Comparison(scores, shortfalls)

    def _ask(self, panel: Panel, probes: Templates, rows: Labels, shortlist: int) -> Comparison:
        def ask(name: str, rows: Labels, cohort: Labels) -> Comparison:
            return self._members[name].compare(probes[name], self._table.column(name, rows), cohort)

        strongest, *others = panel
        scores, shortfalls = ask(strongest, rows, np.ones(len(rows), bool))
        if others:
            # The best rows resemble the face by design, so an even spread serves as the cohort.
            cohort = np.arange(len(rows)) % max(len(rows) // shortlist, 1) == 0
            kept = cohort.copy()
            kept[np.argsort(-scores.mean(axis=0))[:shortlist]] = True
            answers = [Comparison(scores[:, kept], shortfalls[:, kept])]
            answers += [ask(name, rows[kept], cohort[kept]) for name in others]
            scores[:, kept], shortfalls[:, kept] = fuse(panel, answers)
        return Comparison(scores, shortfalls)
