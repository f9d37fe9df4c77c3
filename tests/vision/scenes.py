"""Pictures for the vision tests, made from the sample faces."""

import cv2
import numpy as np

from recognd.vision.samples import sample_photo


def scene(*placed, size=(480, 640)):
    """A plain frame, with sample photos placed as (person, x, y, scale)."""
    frame = np.full((*size, 3), 60, np.uint8)
    for person, x, y, scale in placed:
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        photo = cv2.resize(sample_photo(person, 1), None, None, scale, scale, interpolation)
        frame[y : y + photo.shape[0], x : x + photo.shape[1]] = photo
    return frame


def likeness(one, other):
    """The correlation of two aligned faces, between the cheeks."""
    return np.corrcoef(*(face.pixels[30:100, 28:84].ravel() for face in (one, other)))[0, 1]
