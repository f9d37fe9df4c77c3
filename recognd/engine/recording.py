"""Between visits and the history: recording them, and reading strangers back after a restart."""

import time
from collections.abc import Mapping
from functools import partial

import numpy as np

from recognd.engine.envelope import unix_time
from recognd.gallery.templates import VECTOR
from recognd.history.keeper import Keeper
from recognd.history.pictures import Picture
from recognd.protocol.history import PastVisit
from recognd.recognition.evidence import Sample
from recognd.recognition.fusion import Member
from recognd.recognition.portraits import Kept
from recognd.recognition.strangers import CALLS_KEPT, MAX_STRANGERS, Call, Stranger
from recognd.recognition.visit import Visit


def record(history: Keeper, visit: Visit, members: Mapping[str, Member]) -> None:
    facts = visit.facts()
    row = PastVisit(
        *(facts.visit, facts.camera, facts.verdict, None, facts.person),
        *(unix_time(visit.started), visit.duration, facts.visitor),
        liveness=facts.liveness,
    )
    extractors = members if facts.visitor else {}
    history.record(
        row, partial(_picture, visit.portraits[0], extractors) if visit.portraits else None
    )


def stored_strangers(history: Keeper, members: Mapping[str, Member]) -> list[Stranger]:
    """Return those whose pictures are kept, with their faces as these extractors saw them."""
    with history.file() as file:
        visits = file.pictured_strangers(MAX_STRANGERS, CALLS_KEPT)
    strangers: dict[str, Stranger] = {}
    for visit, age in visits:
        picture = history.pictures.read(visit.visit)
        vectors = {
            name: np.frombuffer(picture.vectors[key], VECTOR)[None]
            for name, member in members.items()
            if picture and (key := _key(name, member)) in picture.vectors
        }
        if picture and vectors and visit.visitor:
            stranger = strangers.pop(visit.visitor, None) or Stranger(visit.visitor)
            strangers[stranger.id] = stranger
            face = Sample(time.monotonic() - age - visit.duration, 1, vectors)
            stranger.calls.append(Call(visit.visit, visit.camera, face))
            if len(stranger.calls) > 1:
                stranger.picture = (visit.visit, picture.jpeg, picture.geometry)
    return list(strangers.values())


def _picture(kept: Kept, members: Mapping[str, Member]) -> Picture:
    sample, portrait = kept
    vectors = {
        _key(name, member): sample.vectors[name].astype(VECTOR).tobytes()
        for name, member in members.items()
        if name in sample.vectors
    }
    return Picture(*portrait.encode(), vectors)


def _key(name: str, member: Member) -> str:
    return f"{name} {member.fingerprint}"
