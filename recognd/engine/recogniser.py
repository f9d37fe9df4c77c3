"""The models and everyone's templates: all that it takes to put a name to a face."""

from dataclasses import dataclass

from recognd.protocol.events import Verdict
from recognd.recognition.matcher import Match, Matcher
from recognd.recognition.stages import Stages


@dataclass(frozen=True)
class Recogniser:
    stages: Stages
    matcher: Matcher
    guests: Matcher
    """Those who have expired."""


class Undecided(Matcher):
    """Stands in until the first templates are ready: half a gallery would misjudge the rest."""

    def __init__(self, stages: Stages, people: int) -> None:
        super().__init__(stages.members, stages.settings.recognition.false_accept_rate)
        self._expected = people

    def __len__(self) -> int:
        return self._expected

    def match(self, *_: object, **__: object) -> Match:
        return Match(Verdict.UNSURE)
