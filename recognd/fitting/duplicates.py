"""Finding one person filed under two names, who would otherwise pass for a look-alike stranger."""

import numpy as np

from recognd.fitting.crowd import Crowd
from recognd.recognition.calibration import Calibration
from recognd.recognition.conditions import ORDINARY

STANDING_OUT = 3.5
"""In standard deviations of the other pairs, since a harsh camera makes everyone look alike."""
DEVIATION_PER_MAD = 1.4826


def duplicates(crowd: Crowd, calibration: Calibration) -> list[tuple[int, int]]:
    """Return pairs of labels whose photos are as alike as one person's are.

    The test is strict: a true look-alike is just what a calibration must not leave out.
    """
    albums = crowd.albums(1)
    similarities, strangers, residents = crowd.compare(albums)
    usual = np.median(similarities[strangers])
    deviation = DEVIATION_PER_MAD * np.median(np.abs(similarities[strangers] - usual))
    *_, named, certain = calibration.quantiles_for(1) + ORDINARY * calibration.compensation
    own = np.quantile(similarities[residents], 0.25) if residents.any() else certain
    bar = max(min(own, certain), named, usual + STANDING_OUT * deviation)

    people = int(crowd.labels.max()) + 1
    ends = crowd.labels[crowd.probes, None], crowd.labels[albums[:, 0]]
    codes = (np.minimum(*ends) * people + np.maximum(*ends))[strangers]
    pairs, members, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    means = np.bincount(members, similarities[strangers]) / sizes
    return [divmod(int(pair), people) for pair in pairs[means > bar]]
