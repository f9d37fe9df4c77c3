"""Whom the faces in a picture resemble, for callers who want more than a verdict."""

import math
from collections.abc import Sequence

from recognd.engine.core import Engine
from recognd.engine.handlers.faces import pixels_of
from recognd.engine.routes import Needs, answers
from recognd.protocol.faces import Rank, RankedFace, Ranking, Resemblance
from recognd.protocol.person import Person
from recognd.recognition.identify import identify
from recognd.recognition.matcher import Matcher
from recognd.recognition.visit import Visit


@answers(Needs.MODELS)
def rank(engine: Engine, request: Rank) -> Ranking:
    stages, matcher = engine.recogniser.stages, engine.recogniser.matcher
    image, among = pixels_of(request.picture), None
    if request.person:
        among = [engine.gallery.require(person_id=request.person)]
    elif request.count > 1:
        among = engine.gallery.everyone()
    faces = [
        RankedFace(
            box=[round(value) for value in face.detection.box],
            landmarks=face.detection.landmarks.round().astype(int).tolist(),
            confidence=round(float(face.detection.confidence), 5),
            skipped=visit.skipped,
            liveness=visit.liveness.answer,
            people=_resemblances(matcher, visit, among)[: request.count] if visit.evidence else [],
        )
        for face, visit in identify(stages, matcher, image, liveness=request.liveness)
    ]
    return Ranking(faces)


def _resemblances(
    matcher: Matcher, visit: Visit, among: Sequence[Person] | None
) -> list[Resemblance]:
    """With nobody to choose `among`, only the nearest person's, which takes no further work."""
    if among is None:
        scores = {visit.leaning.nearest: visit.leaning.score} if visit.leaning.nearest else {}
    else:
        scores = dict(zip(among, matcher.scores_for(among, visit.evidence.vectors()), strict=True))
    named, threshold = visit.facts().person, round(matcher.threshold, 2)
    return [
        Resemblance(person.name, person.id, person.id == named, round(score, 2), threshold)
        for person, score in sorted(scores.items(), key=lambda each: -each[1])
        if math.isfinite(score)
    ]
