"""Finding one person filed under two names, who would otherwise pass for a look-alike stranger."""

import numpy as np

from recognd.fitting.crowd import MOST_PROBES, Crowd, less
from recognd.recognition.calibration import Calibration

STANDING_OUT = 3.5
"""In standard deviations of the other pairs, since a harsh camera makes everyone look alike."""
DEVIATION_PER_MAD = 1.4826


def duplicates(crowd: Crowd, calibration: Calibration) -> list[tuple[int, int]]:
    """Return pairs of labels whose photos are as alike as one person's are.

    The test is strict: a true look-alike is just what a calibration must not leave out.
    """
    seen, albums = crowd.albums(1, MOST_PROBES), crowd.albums(1)
    pairs, strangers, residents = crowd.pairs(calibration, seen, albums)
    similarities = pairs[..., 0]
    usual = np.median(similarities[strangers])
    deviation = DEVIATION_PER_MAD * np.median(np.abs(similarities[strangers] - usual))
    charged = usual - np.median(less(pairs[strangers], calibration.charges))
    *_, named, certain = np.add(calibration.quantiles, charged)
    own = np.quantile(similarities[residents], 0.1) if residents.any() else certain
    bar = max(min(own, certain), named, usual + STANDING_OUT * deviation)

    people = int(crowd.labels.max()) + 1
    ends = crowd.labels[seen], crowd.labels[albums[:, 0]]
    codes = (np.minimum(*ends) * people + np.maximum(*ends))[strangers]
    pairs, members, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    means = np.bincount(members, similarities[strangers]) / sizes
    return [divmod(int(pair), people) for pair in pairs[means > bar]]
