"""Whom the faces in a picture resemble, for callers who want more than a verdict."""

import math
from collections.abc import Sequence

from recognd.engine.core import Engine
from recognd.engine.handlers.faces import pixels_of
from recognd.engine.routes import Needs, answers
from recognd.protocol.faces import Rank, RankedFace, Ranking, Resemblance
from recognd.protocol.person import Person
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Vectors
from recognd.vision.quality import assess_still


@answers(Needs.MODELS)
def rank(engine: Engine, request: Rank) -> Ranking:
    stages, matcher = engine.recogniser.stages, engine.recogniser.matcher
    among = None
    if request.person:
        among = [engine.gallery.require(person_id=request.person)]
    elif request.count > 1:
        among = [person for person, _ in engine.gallery.people()]
    faces = []
    for face in stages.finder.in_photo(pixels_of(request.picture)):
        found, quality = face.detection, assess_still(face)
        problem = None if quality.merit else quality.flaw
        vectors = {} if problem else stages.extract([face.pixels])
        faces.append(
            RankedFace(
                box=[round(value) for value in found.box],
                landmarks=found.landmarks.round().astype(int).tolist(),
                confidence=round(float(found.confidence), 5),
                skipped=problem,
                people=_resemblances(matcher, vectors, among)[: request.count] if vectors else [],
            )
        )
    return Ranking(faces)


def _resemblances(
    matcher: Matcher, vectors: Vectors, among: Sequence[Person] | None
) -> list[Resemblance]:
    """With nobody to choose `among`, only the nearest person's, which takes no further work."""
    match = matcher.match(vectors)
    if among is None:
        scores = {match.nearest: match.score} if match.nearest else {}
    else:
        scores = dict(zip(among, matcher.scores_for(among, vectors), strict=True))
    named, threshold = match.person and match.person.id, round(matcher.threshold, 2)
    return [
        Resemblance(person.name, person.id, person.id == named, round(score, 2), threshold)
        for person, score in sorted(scores.items(), key=lambda each: -each[1])
        if math.isfinite(score)
    ]
