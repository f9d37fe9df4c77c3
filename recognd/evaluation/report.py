"""Accuracy of each extractor alone, and of those that are fused."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from recognd.evaluation.survey import Progress, Survey
from recognd.evaluation.trials import Outcome, Protocol, run_trials
from recognd.recognition.calibration import UNCALIBRATED
from recognd.recognition.fusion import Member
from recognd.recognition.stages import Stages

FUSED = "fused"
HINDSIGHT_RATE = 0.01
NEED_CALIBRATION = (
    "residents_named",
    "residents_misnamed",
    "strangers_named",
    "residents_called_stranger",
    "strangers_called_stranger",
)


def teams_of(stages: Stages) -> dict[str, Mapping[str, Member]]:
    """The last is what the daemon would use."""
    teams: dict[str, Mapping[str, Member]] = {
        name: {name: stages.members.get(name) or Member(extractor, UNCALIBRATED, "")}
        for name, extractor in stages.extractors.items()
    }
    if len(stages.deciding) > 1:
        teams[FUSED] = stages.members
    elif stages.deciding:
        teams[stages.deciding[0]] = teams.pop(stages.deciding[0])
    return teams


def outcomes_of(
    survey: Survey, stages: Stages, protocol: Protocol, progress: Progress
) -> dict[str, Outcome]:
    teams = teams_of(stages)
    outcomes = {}
    for name, team in teams.items():
        rate = stages.settings.recognition.false_accept_rate
        outcomes[name] = run_trials(survey, team, rate, protocol)
        progress(len(outcomes), len(teams))
    return outcomes


def record_of(
    name: str, outcome: Outcome | None, survey: Survey, stages: Stages, protocol: Protocol
) -> dict[str, Any]:
    """One line of `evaluate --json`. There is no outcome if no photos were left to test."""
    calibrated = name == FUSED or name in stages.members
    named = {
        key: getattr(outcome, key)._asdict() if outcome and calibrated else None
        for key in NEED_CALIBRATION
    }
    with_hindsight = float(outcome.named_at(np.array([HINDSIGHT_RATE]))[0]) if outcome else None
    return {
        "extractor": name,
        "members": stages.deciding if name == FUSED else [name],
        "calibrated": calibrated,
        "rank_1": outcome.rank_1._asdict() if outcome else None,
        **named,
        "residents_named_at_1_percent": with_hindsight,
        "detector": stages.detector.name,
        "false_accept_rate": stages.settings.recognition.false_accept_rate,
        "protocol": vars(protocol),
        "people": len(survey.people),
        "photos": int(survey.photos.sum()),
        "skipped": dict(survey.skipped),
    }
