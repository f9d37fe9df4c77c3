"""Comparing faces with everyone in the gallery, and fusing the extractors' opinions."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from recognd.plugin import Floats, Labels
from recognd.protocol.errors import PluginFault
from recognd.protocol.events import Verdict
from recognd.protocol.person import Person
from recognd.recognition.calibration import camera_term, threshold, to_scores
from recognd.recognition.fusion import Panel, panels
from recognd.recognition.stages import Member, Vectors
from recognd.recognition.table import TemplateTable

STRANGER_MARGIN = 0.8
"""A face that scores less than the threshold, but within this of it, is unsure."""
RIVAL_MARGIN = 0.5
"""The lead that the best person needs over the next."""
SHORTLIST = 64
"""In a larger gallery the stronger of a pair picks this many people for the other to score."""


@dataclass(frozen=True)
class Match:
    verdict: Verdict
    score: float = 0.0
    nearest: Person | None = None
    """Who scored highest, whatever the verdict. Never to be published: see `person`."""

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
        templates = {
            name: member.calibration.template(member.extractor, vectors[name])
            for name, member in self._members.items()
            if name in vectors
        }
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
        """Judge one or more faces of the same person, by the weighted mean of their scores.

        A mean varies no more than one score does, so the threshold for a photo holds for a visit.
        """
        if not probes:
            return Match(Verdict.UNSURE)
        with self._lock:
            if not self._people:
                return Match(Verdict.STRANGER)
            scores = np.average(self._scores(probes, SHORTLIST), axis=0, weights=weights)
            person = self._people[self._table.keys[scores.argmax()]]
            impostors, needed = self._impostors[person.id], self.threshold
            is_named = self.names(scores[None])[0]
        score = float(scores.max())
        if score == -np.inf:
            return Match(Verdict.UNSURE)
        if score < needed - STRANGER_MARGIN:
            return Match(Verdict.STRANGER, score, person)
        rejections = [self.likeness(probes, impostor) for impostor in impostors]
        if any(likeness is not None and likeness > score for likeness in rejections):
            return Match(Verdict.STRANGER, score, person)
        is_sure = is_named and None not in rejections
        return Match(Verdict.KNOWN if is_sure else Verdict.UNSURE, score, person)

    def score_each(self, probes: Vectors) -> Floats:
        """Score n unrelated faces at once: (n, people), in the order that they were put."""
        with self._lock:
            return self._scores(probes, len(self))

    def names(self, scores: Floats) -> Labels:
        """Tell for each row of (n, people) scores whether its best person is named."""
        best = scores.max(axis=1)
        contenders = np.count_nonzero(scores > best[:, None] - RIVAL_MARGIN, axis=1)
        return np.asarray((best >= self.threshold) & (contenders == 1))

    def likeness(self, probes: Vectors, others: Vectors) -> float | None:
        """Score faces against other faces, as if those were enrolled. None: no extractor could."""
        for panel in self._panels:
            if panel.keys() <= probes.keys() & others.keys():
                with suppress(PluginFault):
                    return sum(
                        weight * _likeness(self._members[name], probes[name], others[name])
                        for name, weight in panel.items()
                    )
        return None

    def _scores(self, probes: Vectors, shortlist: int) -> Floats:
        """Score each person by the best panel that can, or as -inf."""
        faces = len(next(iter(probes.values())))
        scores = np.full((faces, len(self)), -np.inf, np.float32)
        waiting = np.ones(len(self), bool)
        for panel in self._panels:
            able = waiting & np.logical_and.reduce([self._table.filled(name) for name in panel])
            if panel.keys() <= probes.keys() and able.any():
                with suppress(PluginFault):
                    rows, fused = self._fuse(panel, probes, np.flatnonzero(able), shortlist)
                    scores[:, rows], waiting[able] = fused, False
            if not waiting.any():
                break
        return scores

    def _fuse(
        self, panel: Panel, probes: Vectors, rows: Labels, shortlist: int
    ) -> tuple[Labels, Floats]:
        """Return the rows that were worth scoring to the end, and their scores."""
        fused: Floats = np.zeros((1, len(rows)), np.float32)
        cohort: Labels = np.ones(len(rows), bool)
        for place, (name, weight) in enumerate(panel.items()):
            if place and len(rows) > shortlist:
                # The best rows resemble the face by design, so others must measure the camera.
                cohort = np.arange(len(rows)) % (len(rows) // shortlist) == 0
                kept = cohort.copy()
                kept[np.argpartition(-fused.mean(axis=0), shortlist)[:shortlist]] = True
                rows, fused, cohort = rows[kept], fused[:, kept], cohort[kept]
            member, (vectors, marks) = self._members[name], self._table.column(name, rows)
            similarities = member.extractor.similarity(probes[name], vectors)
            scores = to_scores(similarities - camera_term(similarities, marks, cohort), marks)
            fused = fused + weight * (scores - member.calibration.doubt / int(cohort.sum()))
        return rows, fused


def _likeness(member: Member, probes: Floats, others: Floats) -> float:
    similarities = member.extractor.similarity(probes, member.extractor.as_template(others)[None])
    return float(to_scores(similarities, member.calibration.marks_for(len(others))[None]).mean())
