"""What one extractor has to say about some faces and some people."""

from typing import NamedTuple

import numpy as np

from recognd.plugin import Floats, Labels
from recognd.recognition.calibration import Template, deviation, t_norm, to_scores, unfamiliarity
from recognd.recognition.conditions import novelty, shared
from recognd.recognition.stages import Member


class Comparison(NamedTuple):
    scores: Floats
    """(faces, people): the evidence that a face is that person's."""
    shortfalls: Floats
    """(faces, people): how far it is below that person's floor. Above 0, it is not theirs."""


def compare(member: Member, probes: Floats, people: Template, cohort: Labels) -> Comparison:
    """Compare (n, d) vectors with stacked templates, of which `cohort` marks a fair sample."""
    calibration = member.calibration
    similarities = member.extractor.similarity(probes, people.vector)
    coordinates = calibration.conditions.coordinates(probes)
    compensated = similarities - calibration.compensation * shared(coordinates, people.conditions)
    scores = to_scores(t_norm(compensated, people.quantiles, cohort), people.quantiles)
    caution = calibration.floor.per_novelty * unfamiliarity(novelty(coordinates), people.novelty)
    shortfalls = (people.floor - caution - similarities) / deviation(people.quantiles)
    return Comparison(scores - calibration.tightening, shortfalls)


def likeness(member: Member, probes: Floats, others: Floats, most_shared: float) -> Floats:
    """Score each face against other faces, as if those were enrolled."""
    calibration, extractor = member.calibration, member.extractor
    similarities = extractor.similarity(probes, extractor.as_template(others)[None])
    own, theirs = map(calibration.conditions.coordinates, (probes, others))
    conditions = shared(own, theirs.mean(axis=0, keepdims=True)).clip(max=most_shared)
    compensated = similarities - calibration.compensation * conditions
    scores = to_scores(compensated, calibration.quantiles_for(len(others))[None])
    return np.asarray(scores[:, 0] - calibration.tightening)
