"""Finding which photos, among some, show a person and which show someone else."""

from collections.abc import Mapping, Sequence

import numpy as np

from recognd.plugin import Floats
from recognd.recognition.evidence import joined
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Vectors


def strays_among(
    offered: Mapping[int, Vectors], enrolled: Sequence[Vectors], matcher: Matcher
) -> list[int]:
    """Return the keys of those to refuse: all of a new person's, if no clear majority agrees.

    The likest joins the person first. So a doubtful photo is judged against the most evidence, and
    photos of the years between can vouch for one taken ten years later.
    """
    waiting = {key: faces for key, faces in offered.items() if faces}
    if not waiting or len(waiting) + len(enrolled) < 2:
        return []
    total = len(waiting)

    def shortfalls(others: Sequence[Vectors]) -> Floats:
        """A file's is the mean of its faces', or 0 if no extractor can tell."""
        sizes = [len(next(iter(faces.values()))) for faces in waiting.values()]
        compared = matcher.against(joined(list(waiting.values())), joined(others), apart=True)
        if compared is None:
            return np.zeros(len(sizes))
        each = compared.shortfalls[:, 0]
        return np.array([part.mean() for part in np.split(each, np.cumsum(sizes)[:-1])])

    accepted = [faces for faces in enrolled if faces]
    if is_new := not accepted:
        typical = min(waiting, key=lambda key: np.median(shortfalls([waiting[key]])))
        accepted.append(waiting.pop(typical))
    while waiting and (gaps := shortfalls(accepted)).min() <= 0:
        accepted.append(waiting.pop(list(waiting)[gaps.argmin()]))
    # Where many are strays, some of the rest are too: a weak extractor lets them by.
    is_mixed = 2 * len(accepted) <= total or (len(waiting) > 1 and 3 * len(waiting) >= total)
    return list(offered if is_new and is_mixed else waiting)


def alike(photos: Mapping[int, Vectors], person: Vectors, matcher: Matcher) -> list[int]:
    """Return the keys of those that would get the person's name, if nobody else were enrolled."""
    return [
        key
        for key, face in photos.items()
        if (matcher.likeness(face, person) or 0) >= matcher.threshold
    ]
