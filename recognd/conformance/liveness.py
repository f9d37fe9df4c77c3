"""Checking a liveness check."""

import time
from typing import Any

import numpy as np

from recognd.conformance.report import Report, require
from recognd.host.guard import GuardedLiveness
from recognd.plugin.types import ALIGNED_LANDMARKS, Box, Context, Detection, Image, LivenessCheck
from recognd.vision import samples

LOOKS = 5


def check_liveness(factory: type[LivenessCheck], context: Context, report: Report) -> None:
    with report.checking("loading"):
        check = GuardedLiveness(factory, context)
    with report.checking("finite values"):  # the guard checks every answer
        started = time.process_time()
        first = _visit(check, 1, 200)
        milliseconds = (time.process_time() - started) * 1000 / LOOKS
    with report.checking("faces at the frame's edges"):
        for left in (-40, 540):
            _visit(check, 2, left)
    with report.checking("determinism"):
        again = _visit(check, 1, 200)
        require(
            np.allclose(first, again, atol=1e-3),
            "the same visit gives other evidence; keep its state in `memory`",
        )
    with report.checking("an empty picture"):
        blank = np.full((480, 640, 3), 128, np.uint8)
        require(check.look(blank, _face_at(200), 0, {}) < 1, "it calls a blank picture live")
    report.figures = {"milliseconds": milliseconds}
    report.summary = (
        f"Speed: {milliseconds:.1f} ms of CPU a look\n"
        "Accuracy: run `recognd evaluate DIR` on a folder that holds live/ and spoof/"
    )


def _visit(check: GuardedLiveness, person: int, left: int) -> list[float]:
    memory: dict[str, Any] = {}
    places = range(left, left + 8 * LOOKS, 8)
    return [
        check.look(_frame(person, place), _face_at(place), step / 3, memory)
        for step, place in enumerate(places)
    ]


def _frame(person: int, left: int) -> Image:
    frame = np.full((480, 640, 3), (140, 120, 90), np.uint8)
    photo = samples.sample_photo(person, 1) * np.array([0.6, 0.75, 1])
    shown = photo[:, max(-left, 0) : 640 - left]
    frame[180:292, max(left, 0) : max(left, 0) + shown.shape[1]] = shown
    return frame


def _face_at(left: int) -> Detection:
    return Detection(Box(left + 8, 205, 76, 85), ALIGNED_LANDMARKS + np.array([left - 10, 180]))
