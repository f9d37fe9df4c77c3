"""Recognising and verifying, in CompreFace's terms."""

import math
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from recognd.bridges.web.compreface.asking import Asked
from recognd.bridges.web.compreface.examples import owner_of
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.events import Liveness
from recognd.protocol.faces import RankedFace, Resemblance
from recognd.protocol.requests import MAX_PAGE
from recognd.protocol.status import Status

LEAST_NAMED = 0.9
MOST_UNNAMED = 0.3
"""Callers' thresholds lie between these. CompreFace advises 0.5 or more; Double Take matches at
0.6, but already shows a name at 0.4."""
NOBODY = "unknown"


class Options(msgspec.Struct):
    limit: Annotated[int, Meta(ge=0)] = 0
    prediction_count: Annotated[int, Meta(ge=1)] = 1
    det_prob_threshold: Annotated[float, Meta(ge=0, le=1)] = 0.0
    face_plugins: str = ""
    status: bool = False


def similarity(resemblance: Resemblance) -> float:
    """The verdict chooses the band, and the score only the place within it."""
    margin = resemblance.score - resemblance.threshold
    if resemblance.named:
        return round(1 - (1 - LEAST_NAMED) * math.exp(-max(margin, 0)), 5)
    return round(MOST_UNNAMED * min(max(resemblance.score / resemblance.threshold, 0), 1), 5)


async def recognize(asked: Asked) -> object:
    photo, options = await asked.photo_and(Options)
    faces = await _faces(asked, photo, options, count=min(options.prediction_count, MAX_PAGE))
    findings = [{"subjects": _subjects(asked, face)} for face in faces]
    return await _reply(asked, options, faces, findings)


async def verify(asked: Asked) -> object:
    """A face is compared with the example's subject, by all of their examples."""
    photo, options = await asked.photo_and(Options)
    owner = await owner_of(asked.daemon, asked.request.path_params["image_id"])
    faces = await _faces(asked, photo, options, person=owner.person)
    return await _reply(asked, options, faces, [_subjects(asked, face)[0] for face in faces])


def _subjects(asked: Asked, face: RankedFace) -> list[dict[str, Any]]:
    """Never none, since callers read the first without looking."""
    has_runners_up = asked.may_list and face.liveness is not Liveness.SPOOF
    shown = [each for each in face.people if each.named or has_runners_up]
    subjects = [{"subject": each.name, "similarity": similarity(each)} for each in shown]
    return subjects or [{"subject": NOBODY, "similarity": 0.0}]


async def _faces(asked: Asked, photo: bytes, options: Options, **whom: Any) -> list[RankedFace]:
    rank = partial(asked.daemon.control.rank, photo, liveness=asked.checks_liveness, **whom)
    found = await asked.daemon.photos.run(rank)
    faces = msgspec.convert(found, list[RankedFace])
    if not (faces := [face for face in faces if face.confidence >= options.det_prob_threshold]):
        raise RecogndError("No face is found in the given image", Code.NO_FACE)
    return faces[: options.limit or None]


async def _reply(
    asked: Asked, options: Options, faces: list[RankedFace], findings: list[dict[str, Any]]
) -> object:
    for face, finding in zip(faces, findings, strict=True):
        x, y, width, height = face.box
        finding["box"] = {
            "probability": face.confidence,
            **{"x_min": max(x, 0), "y_min": max(y, 0), "x_max": x + width, "y_max": y + height},
        }
        if "landmarks" in options.face_plugins:
            finding["landmarks"] = face.landmarks
    if not options.status:
        return {"result": findings}
    status = await asked.daemon.ask(Status())
    versions = {"detector": status.detector, "calculator": ",".join(status.extractors)}
    return {"result": findings, "plugins_versions": versions}
