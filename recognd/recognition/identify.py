"""Verdicts for the faces in a still picture."""

from recognd.plugin import Image
from recognd.protocol.events import Verdict
from recognd.recognition.matcher import Match, Matcher
from recognd.recognition.stages import Stages
from recognd.vision.alignment import Face
from recognd.vision.quality import Flaw, flaw


def identify(
    stages: Stages, matcher: Matcher, image: Image
) -> list[tuple[Face, Flaw | None, Match]]:
    """Return each face, the largest first, with why it was skipped or whom it matched."""
    results: list[tuple[Face, Flaw | None, Match]] = []
    for face in stages.finder.in_photo(image):
        if problem := flaw(face):
            results.append((face, problem, Match(Verdict.UNSURE)))
        else:
            results.append((face, None, matcher.match(stages.extract([face.pixels]))))
    return results
