"""Choosing whom to enrol, alike for all the settings that are compared."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from recognd.evaluation.survey import Survey
from recognd.evaluation.trials import largest_gallery
from recognd.plugin import Labels


def enrollable(survey: Survey, photos: int) -> Labels:
    """Return the people with a face to enrol among their first photos."""
    return np.unique(survey.labels[survey.enrollable & (survey.places < photos)])


def in_common(surveys: Sequence[Survey], photos: int) -> list[Survey]:
    """Let each survey of one folder enrol only those whom all can, so that they draw alike."""
    shared = reduce(np.intersect1d, (enrollable(each, photos) for each in surveys))
    return [
        replace(each, enrollable=each.enrollable & np.isin(each.labels, shared)) for each in surveys
    ]


def largest_for_photos(surveys: Sequence[Survey], photos: int) -> int:
    return min(largest_gallery(each, photos) for each in in_common(surveys, photos))


def largest_for_clips(surveys: Sequence[Survey], photos: int) -> int:
    """A clip is its own probe, so nobody needs a photo to spare."""
    return len(enrollable(in_common(surveys, photos)[0], photos))
