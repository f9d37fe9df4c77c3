"""Verdicts for the faces in a still picture."""

from recognd.plugin import Image
from recognd.protocol.doubts import Doubt, Flaw
from recognd.protocol.events import Verdict
from recognd.recognition.matcher import Match, Matcher
from recognd.recognition.stages import Stages
from recognd.vision.alignment import Face
from recognd.vision.quality import assess_still


def identify(
    stages: Stages, matcher: Matcher, image: Image
) -> list[tuple[Face, Flaw | None, Match]]:
    """Return each face, the largest first, with why it was skipped or whom it matched."""
    results: list[tuple[Face, Flaw | None, Match]] = []
    for face in stages.finder.in_photo(image):
        merit, flaw = assess_still(face)
        match = matcher.match(stages.extract([face.pixels])) if merit else Match(Verdict.UNSURE)
        results.append((face, None if merit else flaw, match))
    taken = set()  # nobody is in one picture twice, so only the better face has the name
    for at, (face, _, match) in sorted(enumerate(results), key=lambda each: -each[1][2].score):
        if match.person and match.person.id in taken:
            results[at] = face, None, Match(Verdict.UNSURE, match.score, match.nearest, Doubt.TWICE)
        taken.add(match.person and match.person.id)
    return results
