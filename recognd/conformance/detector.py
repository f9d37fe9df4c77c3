"""Checking a detector."""

import time

import numpy as np

from recognd.conformance.report import Report, require
from recognd.host.guard import GuardedDetector
from recognd.plugin.types import Context, Detector
from recognd.vision import samples
from recognd.vision.finder import Finder


def check_detector(factory: type[Detector], context: Context, report: Report) -> None:
    photos = [samples.sample_photo(person, 1) for person in samples.PEOPLE]
    with report.checking("loading"):
        finder = Finder(GuardedDetector(factory, context))
    with report.checking("shapes and finite values"):  # the guard checks every answer
        started = time.process_time()
        found = [finder.in_photo(photo) for photo in photos]
        milliseconds = (time.process_time() - started) * 1000 / len(photos)
        require(any(found), "it finds none of the sample faces")
    photo, face = next(
        (photo, faces[0].detection) for photo, faces in zip(photos, found, strict=True) if faces
    )
    with report.checking("determinism"):
        again = [other.detection.box for other in finder.in_photo(photo)]
        require(face.box in again, "a second call gives another box")
    with report.checking("landmark order"):
        x, y = face.landmarks.T
        require(
            x[0] < x[1] and x[3] < x[4] and y[:2].mean() < y[2] < y[3:].mean(),
            "landmarks must be eye, eye, nose, mouth corner, mouth corner, from the picture's left",
        )
    with report.checking("an empty picture"):
        require(not finder.in_photo(np.full((480, 640, 3), 128, np.uint8)), "it finds a face")
    share = sum(map(bool, found)) / len(photos)
    report.figures = {"milliseconds": milliseconds, "found": share}
    report.summary = (
        f"Speed: {milliseconds:.1f} ms of CPU a sample photo\n"
        f"Accuracy: it finds a face in {share:.0%} of {len(photos)} sample photos"
    )
