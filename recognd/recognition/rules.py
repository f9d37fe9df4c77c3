"""Every constant of a visit, with its origin. Scores are in deviations, and times in seconds."""

from typing import NamedTuple


class Rules(NamedTuple):
    # Announcing a verdict
    sightings: int = 3  # YuNet's and Haar's false detections seldom last as many frames
    looks: int = 3  # to name; the first ones are taken from frames in a row
    clear: float = 0.5  # so far past the threshold needs a look fewer; `RIVAL_MARGIN`'s size
    look_cost: float = 0.1  # times ln(looks): eight chances cost what doubling the gallery does
    hysteresis: float = 1.0  # one deviation, so that a borderline name does not flicker
    seen_well: float = 0.2  # the merit that an alarm needs: that of a soft face of 40 pixels
    stranger_after: float = 0.9  # an alarm within a second
    unsure_after: float = 4.0  # longer than it takes to walk up to a door
    # Choosing evidence
    samples: int = 8  # by then pooling has cancelled nearly all the noise that it can
    growth: float = 0.25  # of the span, between samples that count: under 50 in a day
    better: float = 1.25  # times the best merit so far: a step nearer, and above a box's jitter
    # Taking samples
    undecided_gap: float = 0.4  # time for a head to move, so that the next look adds something
    named_gap: float = 0.9  # just under the tracker's own looks, which then serve for both
    glance_for: float = 10.0  # bounds how long a weaker extractor alone vouches for a face
    # Noticing another face
    same_look: float = 0.72  # correlation; on the sample faces, two people's are lower
    misfits: int = 3  # as many as `looks`, since they begin the next visit
    support: float = 0.4  # of misfits withdraws a name, which is so gone within a second
    patience: float = 2.0  # of misfits ends a visit; a hand or a cup passes sooner
    away: float = 1.0  # out of sight: longer than a passer-by hides a face


RULES = Rules()
