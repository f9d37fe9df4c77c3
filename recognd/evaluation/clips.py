"""Playing each clip in a folder of people as a visit, by a resident and by a stranger."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from recognd.capture.folders import is_clip, people_in
from recognd.capture.video import VideoFile
from recognd.engine.cameras import pipeline_of
from recognd.engine.replay import plain_camera, replay_together
from recognd.evaluation.galleries import enrollable
from recognd.evaluation.rates import rate_of
from recognd.evaluation.survey import Progress, Survey
from recognd.evaluation.trials import Protocol, enrolled
from recognd.plugin import Labels
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import Identity, Verdict
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages

RESIDENT, STRANGER = "resident", "stranger"
RATES = {
    "residents_named": "resident_named",
    "residents_misnamed": "resident_misnamed",
    "residents_called_stranger": "resident_called_stranger",
    "strangers_named": "stranger_named",
    "strangers_called_stranger": "stranger_called_stranger",
}
"""Each rate of the summary, and the field of a clip that it counts."""


class Clip(NamedTuple):
    person: str
    file: Path


@dataclass(frozen=True)
class ClipOutcome:
    """A line of `evaluate --json`. None stands for what was not measured."""

    person: str
    file: str
    skipped: str | None = None
    error: str | None = None
    seen: bool = False
    resident_named: bool | None = None
    seconds_to_name: float | None = None
    resident_misnamed: bool | None = None
    resident_called_stranger: bool | None = None
    stranger_named: bool | None = None
    stranger_called_stranger: bool | None = None


class Playback(NamedTuple):
    """What one pipeline made of a clip."""

    identities: list[Identity]
    starts: list[float]
    """Of its visits. There are several if the face was lost and found again."""

    @property
    def names(self) -> set[str]:
        return {event.name for event in self.identities if event.name}

    @property
    def called_stranger(self) -> bool:
        """At any time: a name that comes later does not take back an alarm."""
        return any(event.verdict is Verdict.STRANGER for event in self.identities)

    def seconds_to(self, name: str) -> float | None:
        times = [event.time for event in self.identities if event.name == name]
        return round(times[0] - min(self.starts), 3) if times else None


def clips_in(tree: Path) -> list[Clip]:
    people = people_in(tree).items()
    return [Clip(person, file) for person, files in people for file in files if is_clip(file)]


def run_clips(
    clips: Sequence[Clip], survey: Survey, stages: Stages, protocol: Protocol, progress: Progress
) -> Iterator[ClipOutcome]:
    random, pool = np.random.default_rng(0), enrollable(survey, protocol.photos)
    rate = stages.settings.recognition.false_accept_rate
    for done, clip in enumerate(clips, 1):
        galleries = _galleries(clip.person, survey, random.permutation(pool), protocol.people)
        matchers = {
            role: enrolled(survey, stages.members, rate, gallery, protocol.photos)
            for role, gallery in galleries.items()
        }
        yield _outcome_of(clip, stages, matchers)
        progress(done, len(clips))


def summary_of(
    outcomes: Sequence[ClipOutcome], stages: Stages, protocol: Protocol
) -> dict[str, Any]:
    """The line of `evaluate --json` that follows the clips' own."""
    seconds = [each.seconds_to_name for each in outcomes if each.seconds_to_name is not None]
    return {
        "clips": len(outcomes),
        **{key: _rate(outcomes, field) for key, field in RATES.items()},
        "median_seconds_to_name": round(median(seconds), 3) if seconds else None,
        "members": stages.deciding,
        "protocol": {"people": protocol.people, "photos": protocol.photos},
        "skipped": dict(Counter(each.skipped for each in outcomes if each.skipped)),
    }


def _galleries(person: str, survey: Survey, shuffled: Labels, size: int) -> dict[str, Labels]:
    """One with the person, and one in which somebody else takes their place."""
    is_own = np.array([survey.people[label] == person for label in shuffled])
    own, others = shuffled[is_own], shuffled[~is_own]
    galleries = {}
    if len(own):
        galleries[RESIDENT] = np.concatenate([own, others[: size - 1]])
    if len(others):  # an empty gallery calls everyone a stranger, which proves nothing
        galleries[STRANGER] = others[:size]
    return galleries


def _outcome_of(clip: Clip, stages: Stages, matchers: dict[str, Matcher]) -> ClipOutcome:
    outcome = ClipOutcome(clip.person, str(clip.file))
    if not stages.members:
        return replace(outcome, skipped="not calibrated")
    try:
        played = _play(clip.file, stages, matchers)
    except RecogndError as error:
        return replace(outcome, skipped="unreadable", error=str(error))
    outcome = replace(outcome, seen=any(each.starts for each in played.values()))
    if resident := played.get(RESIDENT):
        outcome = replace(
            outcome,
            resident_named=clip.person in resident.names,
            seconds_to_name=resident.seconds_to(clip.person),
            resident_misnamed=bool(resident.names - {clip.person}),
            resident_called_stranger=resident.called_stranger if resident.starts else None,
        )
    # As with photos, missing a stranger's face earns no credit.
    if (stranger := played.get(STRANGER)) and stranger.starts:
        outcome = replace(
            outcome,
            stranger_named=bool(stranger.names),
            stranger_called_stranger=stranger.called_stranger,
        )
    return outcome


def _play(file: Path, stages: Stages, matchers: dict[str, Matcher]) -> dict[str, Playback]:
    """Decode the clip once, for a pipeline per role. Each calls its camera after the role."""
    played = {role: Playback([], []) for role in matchers}

    def pipeline_for(role: str) -> Pipeline:
        return pipeline_of(
            *(role, plain_camera(file), stages, matchers[role]),
            on_departure=lambda visit: played[role].starts.append(visit.started),
        )

    with closing(VideoFile(file)) as video:
        for event in replay_together(video, [*map(pipeline_for, matchers)]):
            if isinstance(event, Identity):
                played[event.camera].identities.append(event)
    return played


def _rate(outcomes: Sequence[ClipOutcome], field: str) -> dict[str, float] | None:
    counted = [each for each in outcomes if getattr(each, field) is not None]
    if not counted:
        return None
    labels = np.unique([each.person for each in counted], return_inverse=True)[1]
    hits, clips = (
        np.bincount(labels, [getattr(each, field) for each in counted]),
        np.bincount(labels),
    )
    return rate_of(hits, clips, clips)._asdict()
