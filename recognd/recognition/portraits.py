"""Choosing a visit's best pictures."""

from collections.abc import Sequence
from typing import TypeAlias

from recognd.recognition.evidence import Sample, stacked
from recognd.recognition.matcher import Matcher
from recognd.vision.portrait import Portrait

MAX_PORTRAITS = 3

Kept: TypeAlias = tuple[Sample, Portrait]


def with_another(kept: Sequence[Kept], new: Kept) -> list[Kept]:
    """Until the next ranking merit alone decides, at no cost. The first keeps its place."""
    offered = [*kept, new]
    if len(offered) > MAX_PORTRAITS + 2:
        del offered[min(range(1, len(offered)), key=lambda at: offered[at][0].merit)]
    return offered


def best_portraits(
    kept: Sequence[Kept], evidence: Sequence[Sample], matcher: Matcher
) -> list[Kept]:
    """Rank faces by their merit, and by how well they agree with the rest of the visit.

    A hand over the face makes a picture no smaller and no less sharp, so merit alone cannot tell.
    """

    def agreement(sample: Sample) -> float:
        others = [other for other in evidence if other is not sample]
        likeness = (
            matcher.likeness(sample.vectors, stacked(others), same_scene=True) if others else None
        )
        return max(likeness or 0, 1)

    def worth(each: Kept) -> float:
        return each[0].merit * agreement(each[0]) ** 2

    return sorted(kept, key=worth, reverse=True)[:MAX_PORTRAITS] if len(kept) > 1 else list(kept)
