"""Between visits and the history: recording them, and reading strangers back after a restart."""

import time
from collections.abc import Mapping
from functools import partial

import numpy as np

from recognd.engine.envelope import unix_time
from recognd.engine.recogniser import Recogniser
from recognd.gallery.templates import VECTOR
from recognd.history.keeper import Keeper
from recognd.history.pictures import Picture
from recognd.protocol.events import Verdict
from recognd.protocol.history import PastVisit
from recognd.recognition.evidence import Sample
from recognd.recognition.fusion import Member
from recognd.recognition.portraits import MAX_PORTRAITS, Kept
from recognd.recognition.strangers import CALLS_KEPT, MAX_STRANGERS, Call, Stranger
from recognd.recognition.visit import Visit
from recognd.vision.portrait import Portrait


def row_of(visit: Visit) -> PastVisit:
    facts = visit.facts()
    return PastVisit(
        *(facts.visit, facts.camera, facts.verdict, None, facts.person),
        *(unix_time(visit.started), visit.duration, facts.visitor),
        liveness=facts.liveness,
        doubt=str(visit.match.doubt) if facts.verdict is Verdict.UNSURE else None,
    )


def portraits_of(visit: Visit) -> list[Portrait]:
    return [portrait for _, portrait in visit.portraits[:MAX_PORTRAITS]]


def record(history: Keeper, visit: Visit, recogniser: Recogniser) -> None:
    """An expired guest's visit gets no name, and is still theirs to see or to have erased."""
    row, evidence = row_of(visit), visit.evidence
    if not row.person and evidence and len(recogniser.guests):
        guest = recogniser.guests.match(evidence.vectors(), evidence.weights()).person
        row.person = guest and guest.id
    extractors = recogniser.stages.members if row.visitor else {}
    picture = partial(_picture, visit.portraits[0], extractors) if visit.portraits else None
    history.record(row, portraits_of(visit), picture)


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
