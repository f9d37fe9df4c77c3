"""Driving a detector cheaply: a coarse search, then a close look at each face.

Every face that is recognised, in a photo or in a frame, is located by the same close look, at the
same scale. That makes its landmarks, and so its template, independent of the picture's size.

The sizes of the close look were chosen with `benchmarks/faces.py`. Templates and calibrations
depend on them.
"""

import math
from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from recognd.plugin import Box, Detection, Detector, Image
from recognd.vision.alignment import Face, align
from recognd.vision.geometry import Frame, square_around, warp, whole, window
from recognd.vision.zone import Zone

FOLLOWED_CONFIDENCE = 0.6 / 0.85
"""The part of the detector's `min_confidence` that a close look must reach, so that a face which
turns away is still followed. A search passes on whatever the detector offers."""
WINDOW = 2.0
"""The side of a close look, in face widths."""
TIGHT_WINDOW = 1.75
"""The same, when the face's place is already known."""
FOLLOWED_FACE = 64
"""Pixels across a face that is only being followed."""
SIZE_CHANGE = 1.35
"""How much larger or smaller than expected a face may be in a close look."""
SMALLEST_IN_PHOTO = 24
"""The window of Viola and Jones (2001), below which their cascade sees nothing."""
FACES_ACROSS_PHOTO = 32
"""A face narrower than this part of a photo's long side belongs to its background."""
FACES_ACROSS_GROUP = 100
"""The same, in a photo that has no foreground: a row of fifty people, shoulder to shoulder."""
CLOSER = 1.4
"""How much closer to search again, where a face near the smallest size may have been missed."""
TILTS = (20, -20)
"""Degrees by which a photo is turned if it shows no upright face: about what a cascade allows."""
PORTRAIT_FACE = 0.75
"""A face's width in a picture that is cropped to the head, as a part of its short side (ORL)."""


class Finder:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector

    def search(self, image: Frame, region: Box, smallest: float) -> list[Detection]:
        """Roughly locate the faces in a region that are at least `smallest` pixels wide."""
        scale = self._detector.smallest_face / smallest
        return self._detect(image, region, scale, smallest, max(region.width, region.height))

    def follow(self, image: Frame, box: Box) -> Detection | None:
        """Locate the face that is expected in or near a box."""
        return self._look(image, box, min(self._detector.best_face, FOLLOWED_FACE), WINDOW)

    def refine(self, image: Frame, followed: Detection) -> Detection:
        """Get the best landmarks that the detector can give, for a face that is to be extracted."""
        if self._detector.best_face <= FOLLOWED_FACE:
            return followed
        return self._look(image, followed.box, self._detector.best_face, TIGHT_WINDOW) or followed

    def in_photo(self, image: Image) -> list[Face]:
        """Return every face in a still picture, the largest first."""
        faces = self._upright(image, whole(image), _foreground(image))
        for degrees in TILTS:
            faces = faces or self._tilted(image, degrees)
        if all(face.width < 2 * _foreground(image) for face in faces):
            self._add_group(image, faces)
        return sorted(faces, key=lambda face: -face.width)

    def in_still(self, image: Image, zone: Zone, smallest: float) -> list[Face]:
        """Return the faces in a camera's still that count, the largest first."""
        x, y, width, height = zone.bounds(image)
        region = Box(x - smallest, y - smallest, width + 2 * smallest, height + 2 * smallest)
        faces = self._upright(image, min(region, whole(image), key=lambda box: box.area), smallest)
        faces = [face for face in faces if zone.admits(face.detection.box, image)]
        return sorted(faces, key=lambda face: -face.width)

    def _tilted(self, image: Image, degrees: float) -> list[Face]:
        turn = cv2.getRotationMatrix2D(whole(image).centre, degrees, 1)
        back = cv2.invertAffineTransform(turn)
        faces = []
        turned = warp(image, turn, image.shape[1], image.shape[0])
        for face in self._upright(turned, whole(image), _foreground(image)):
            box = face.detection.box
            points = np.vstack([box.centre, face.detection.landmarks]) @ back[:, :2].T + back[:, 2]
            x, y = (points[0] - box.centre).tolist()
            box = box._replace(x=box.x + x, y=box.y + y)
            faces.append(align(image, replace(face.detection, box=box, landmarks=points[1:])))
        return faces

    def _upright(self, image: Image, frame: Box, smallest: float) -> list[Face]:
        rough = self.search(image, frame, smallest)
        # A face that fills the picture is only found from afar, with room around it.
        rough += self.search(image, frame.scaled(1.5), max(smallest, min(frame[2:]) / 4))
        faces: list[Face] = []
        self._confirm(image, rough, faces)
        if not faces:  # a search may miss a portrait that a close look does not
            portrait = square_around(frame, min(frame[2:]) * PORTRAIT_FACE)
            if min(frame[2:]) >= smallest and (found := self.follow(image, portrait)):
                faces.append(align(image, self.refine(image, found)))
        return faces

    def _add_group(self, image: Image, faces: list[Face]) -> None:
        smallest = max(SMALLEST_IN_PHOTO, max(image.shape) / FACES_ACROSS_GROUP)
        if smallest < _foreground(image):
            self._confirm(image, self._search_tiles(image, smallest), faces)
            if any(face.width < 2 * smallest for face in faces):
                self._confirm(image, self._search_tiles(image, smallest / CLOSER), faces)

    def _search_tiles(self, image: Image, smallest: float) -> list[Detection]:
        """Search a tile at a time, so that smaller faces take the detector no more memory."""
        frame, overlap = whole(image), 1.5 * _foreground(image)  # a face is higher than wide
        columns, rows = (math.ceil(side / (smallest * FACES_ACROSS_PHOTO)) for side in frame[2:])
        width, height = frame.width / columns, frame.height / rows
        tiles = (
            Box(column * width, row * height, width + overlap, height + overlap)
            for column, row in product(range(columns), range(rows))
        )
        return [guess for tile in tiles for guess in self.search(image, tile, smallest)]

    def _confirm(self, image: Image, guesses: list[Detection], faces: list[Face]) -> None:
        for guess in sorted(guesses, key=lambda guess: -guess.confidence):
            if _is_new(guess, faces):
                found = self.follow(image, guess.box)
                if found and _is_new(found, faces):
                    faces.append(align(image, self.refine(image, found)))

    def _look(self, image: Frame, box: Box, face_width: int, side: float) -> Detection | None:
        scale, region = face_width / box.width, square_around(box, box.width * side)
        found = self._detect(image, region, scale, box.width / SIZE_CHANGE, box.width * SIZE_CHANGE)
        least = FOLLOWED_CONFIDENCE * self._detector.min_confidence
        found = [face for face in found if face.confidence >= least]
        nearest = max(found, key=lambda face: face.box.overlap(box), default=None)
        return nearest if nearest and nearest.box.overlap(box) > 0.25 else None

    def _detect(
        self, image: Frame, region: Box, scale: float, smallest: float, largest: float
    ) -> list[Detection]:
        found = self._detector.detect(
            window(image, region, scale), int(smallest * scale), int(largest * scale) + 1
        )
        return [_in_source(face, region, scale, self._detector.min_confidence) for face in found]


def _foreground(image: Image) -> float:
    """Return the width from which a face is in a photo's foreground."""
    return max(SMALLEST_IN_PHOTO, max(image.shape[:2]) / FACES_ACROSS_PHOTO)


def _is_new(detection: Detection, faces: list[Face]) -> bool:
    return not detection.box.is_among(face.detection.box for face in faces)


def _in_source(face: Detection, region: Box, scale: float, clear: float) -> Detection:
    x, y, width, height = (value / scale for value in face.box)
    box = Box(x + region.x, y + region.y, width, height)
    return Detection(
        box, face.landmarks / scale + region[:2], face.confidence, face.confidence < clear
    )
