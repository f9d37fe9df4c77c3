"""Verdicts for the faces in a still picture: each is judged as a visit of one look."""

from typing import NamedTuple

from recognd.plugin import Image
from recognd.recognition.evidence import Sample
from recognd.recognition.liveness import of_stills
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Stages
from recognd.recognition.visit import Visit, judge_together
from recognd.vision.alignment import Face
from recognd.vision.quality import assess_still


class Identified(NamedTuple):
    face: Face
    visit: Visit


def identify(
    stages: Stages, matcher: Matcher, image: Image, *, liveness: bool = False
) -> list[Identified]:
    """Return each face, the largest first."""
    found = []
    for face in stages.finder.in_photo(image):
        merit, flaw = assess_still(face)
        checks = stages.liveness if liveness and merit else ()
        visit = Visit("", 0, face.detection.box, of_stills(checks, [(image, face.detection)]))
        if not merit:
            visit.skipped = flaw
        elif vectors := stages.extract_enough([face.pixels]):
            visit.inherit([Sample(0, merit, vectors, flaw)], matcher)
        found.append(Identified(face, visit))
    visits = [each.visit for each in found]
    judge_together(visits, visits, matcher.threshold, is_over=True)
    return found
