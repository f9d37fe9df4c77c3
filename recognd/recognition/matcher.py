"""Comparing faces with everyone in the gallery, and coming to a verdict."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

import numpy as np

from recognd.plugin import Floats, Labels
from recognd.protocol.errors import PluginFault
from recognd.protocol.events import Verdict
from recognd.protocol.person import Person
from recognd.recognition.calibration import FAMILIAR, SCORES, Template, threshold
from recognd.recognition.comparison import Comparison, compare, likeness
from recognd.recognition.conditions import ORDINARY, novelty
from recognd.recognition.fusion import Panel, fuse, panels
from recognd.recognition.stages import Member, Vectors
from recognd.recognition.table import TemplateTable

RIVAL_MARGIN = 0.5
"""The lead that the best person needs over the next: half a deviation of strangers' scores."""
STRONG = 3.0
"""Networks have this strength or more, and the papers' extractors about 2."""
SHORTLIST = 64
"""In a larger gallery a panel's strongest member picks this many people for the others to score."""

T = TypeVar("T")


class Doubt(StrEnum):
    """Why a verdict is `unsure`."""

    NO_EVIDENCE = "too few usable faces, or no working extractor"
    UNFAMILIAR = "faces unlike those that the calibration saw"
    UNSUPPORTED = "the face stopped looking like the person who was named"
    SPOOF = "a picture of a face"
    NOT_LIVE = "not shown to be live"
    RIVALS = "like two enrolled people"
    WEAK = "too little like anyone for a name, too much for a stranger"


@dataclass(frozen=True)
class Match:
    verdict: Verdict
    score: float = 0.0
    nearest: Person | None = None
    """Who scored highest, whatever the verdict. Never to be given as a name: see `person`."""
    doubt: Doubt = Doubt.NO_EVIDENCE
    """Means nothing unless the verdict is `unsure`."""

    @property
    def person(self) -> Person | None:
        return self.nearest if self.verdict is Verdict.KNOWN else None


class Matcher:
    """Holds one template per person. Safe to change from one thread while another matches."""

    def __init__(self, members: Mapping[str, Member], false_accept_rate: float) -> None:
        self._members = members
        self._panels = panels({name: member.calibration for name, member in members.items()})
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
        templates = {}
        for name in self._members.keys() & vectors.keys():
            with suppress(PluginFault):
                templates[name] = self._template(name, vectors)
        with self._lock:
            self._table.put(person.id, templates)
            self._people[person.id] = person
            self._impostors[person.id] = impostors

    def remove(self, person_id: str) -> None:
        with self._lock:
            if self._people.pop(person_id, None):
                self._table.remove(person_id)
                del self._impostors[person_id]

    def match(self, probes: Vectors, weights: Floats | None = None) -> Match:
        """Judge one or more faces of the same person, by the weighted mean of their evidence.

        A mean varies no more than one score does, so the threshold for a photo holds for a visit.
        """
        if not probes:
            return Match(Verdict.UNSURE)
        with self._lock:
            if not self._people:
                return Match(Verdict.STRANGER)
            each = self._compare(probes, SHORTLIST)
            mean = Comparison(*(np.average(part, 0, weights, keepdims=True) for part in each))
            person = self._people[self._table.keys[mean.scores.argmax()]]
            impostors, needed = self._impostors[person.id], self.threshold
            [is_named], [is_stranger] = self.verdicts(mean)
        score = float(mean.scores.max())
        if score == -np.inf:
            return Match(Verdict.UNSURE)
        rejections = [self.likeness(probes, impostor, math.inf) for impostor in impostors]
        if is_stranger or any(like and like > max(score, needed) for like in rejections):
            return Match(Verdict.STRANGER, score, person)
        if None in rejections:
            return Match(Verdict.UNSURE, score, person)
        if is_named:
            return Match(Verdict.KNOWN, score, person)
        doubt = Doubt.RIVALS if score >= needed else self._doubt_about(probes)
        return Match(Verdict.UNSURE, score, person, doubt)

    def compare_each(self, probes: Vectors) -> Comparison:
        """Compare n unrelated faces at once with the people, in the order that they were put."""
        with self._lock:
            return self._compare(probes, len(self))

    def verdicts(self, comparison: Comparison) -> tuple[Labels, Labels]:
        """Tell for each face whether its best person is named, and whether it is a stranger's."""
        best = comparison.scores.max(axis=1)
        contenders = np.count_nonzero(comparison.scores > best[:, None] - RIVAL_MARGIN, axis=1)
        passes = best >= self.threshold
        return passes & (contenders == 1), ~passes & (comparison.shortfalls > 0).all(axis=1)

    def scores_for(self, people: Sequence[Person], probes: Vectors) -> list[float]:
        """Return the faces' mean score for each person, or -inf if they have been removed."""
        with self._lock:
            scores = self._compare(probes, SHORTLIST).scores.mean(axis=0)
            return [
                float(scores[self._table.row(each.id)]) if each.id in self._people else -math.inf
                for each in people
            ]

    def likeness(
        self, probes: Vectors, others: Vectors, most_shared: float = ORDINARY
    ) -> float | None:
        """Score faces against other faces, as if those were enrolled. None: no extractor could.

        The faces of one visit share everything, so by default only as much as an ordinary face
        shares with itself is held against them. That is too lenient to give a name by.
        """

        def score(panel: Panel) -> float:
            members = [(self._members[name], probes[name], others[name]) for name in panel]
            return float(fuse(panel, [likeness(*each, most_shared) for each in members]).mean())

        return self._by_best_panel(score, probes, others)

    def shortfalls(self, probes: Vectors, others: Vectors) -> Floats | None:
        """Tell how far each face is from passing for one more photo of the others' person.

        Above 0 it does not: it would be called a stranger's, or it scores as strangers do where
        the extractor is strong enough to expect better.
        """

        def of_member(name: str) -> Floats:
            member = self._members[name]
            person = Template(*(part[None] for part in self._template(name, others)))
            below_floor = compare(member, probes[name], person, np.ones(1, bool)).shortfalls[:, 0]
            if member.calibration.strength < STRONG:
                return np.asarray(below_floor)
            scores = likeness(member, probes[name], others[name], 0)
            return np.asarray(np.maximum(below_floor, SCORES[1] - scores))

        return self._by_best_panel(
            lambda panel: fuse(panel, [*map(of_member, panel)]), probes, others
        )

    def shortfall(self, probes: Vectors, others: Vectors) -> float | None:
        each = self.shortfalls(probes, others)
        return None if each is None else float(each.mean())

    def _doubt_about(self, probes: Vectors) -> Doubt:
        def is_unfamiliar(panel: Panel) -> bool:
            name = next(iter(panel))
            coordinates = self._members[name].calibration.conditions.coordinates(probes[name])
            return bool(novelty(coordinates).mean() > FAMILIAR)

        return Doubt.UNFAMILIAR if self._by_best_panel(is_unfamiliar, probes) else Doubt.WEAK

    def _by_best_panel(self, ask: Callable[[Panel], T], *faces: Vectors) -> T | None:
        for panel in self._panels:
            if all(panel.keys() <= vectors.keys() for vectors in faces):
                with suppress(PluginFault):
                    return ask(panel)
        return None

    def _template(self, name: str, vectors: Vectors) -> Template:
        member = self._members[name]
        return member.calibration.template(member.extractor, vectors[name])

    def _compare(self, probes: Vectors, shortlist: int) -> Comparison:
        """Ask the best panel that can answer for each person. If none can, both parts are -inf."""
        faces = len(next(iter(probes.values())))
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

    def _ask(self, panel: Panel, probes: Vectors, rows: Labels, shortlist: int) -> Comparison:
        def ask(name: str, rows: Labels, cohort: Labels) -> Comparison:
            people = self._table.column(name, rows)
            return compare(self._members[name], probes[name], people, cohort)

        strongest, *others = panel
        scores, shortfalls = ask(strongest, rows, np.ones(len(rows), bool))
        if others:
            # The best rows resemble the face by design, so an even spread serves as the cohort.
            cohort = np.arange(len(rows)) % max(len(rows) // shortlist, 1) == 0
            kept = cohort.copy()
            kept[np.argsort(-scores.mean(axis=0))[:shortlist]] = True
            answers = [Comparison(scores[:, kept], shortfalls[:, kept])]
            answers += [ask(name, rows[kept], cohort[kept]) for name in others]
            scores[:, kept] = fuse(panel, [answer.scores for answer in answers])
            shortfalls[:, kept] = fuse(panel, [answer.shortfalls for answer in answers])
        return Comparison(scores, shortfalls)
