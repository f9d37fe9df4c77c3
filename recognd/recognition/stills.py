"""From stills of one moment to a visit for each person in them."""

from collections.abc import Sequence

from recognd.plugin import Image
from recognd.protocol.doubts import Flaw
from recognd.recognition.evidence import Sample
from recognd.recognition.liveness import LivenessState
from recognd.recognition.matcher import SAME_PERSON, Matcher
from recognd.recognition.portraits import with_another
from recognd.recognition.stages import Stages
from recognd.recognition.visit import Visit
from recognd.settings import LivenessPolicy
from recognd.vision.alignment import Face
from recognd.vision.portrait import Portrait
from recognd.vision.quality import Quality, assess_still
from recognd.vision.tracking import MAX_TRACKS
from recognd.vision.zone import Zone


class Moment:
    """Takes stills one by one. Nothing can be followed between them, so faces go by likeness."""

    def __init__(
        self, camera: str, time: float, stages: Stages, matcher: Matcher, liveness: LivenessPolicy
    ) -> None:
        self._liveness = liveness
        self.usable = self.unserved = 0
        self.flaws: list[Flaw] = []
        self._camera, self._time, self._stages, self._matcher = camera, time, stages, matcher
        self._seen_well: list[Visit] = []
        self._seen_badly: list[Visit] = []
        """From the still that showed the most people."""
        self._most_people = 0

    @property
    def visits(self) -> list[Visit]:
        """A poor face makes a visit only if the good ones do not account for everybody."""
        return (
            self._seen_well + self._seen_badly[: max(self._most_people - len(self._seen_well), 0)]
        )

    def add(self, still: Image, zone: Zone, smallest_face: float) -> None:
        faces = self._stages.finder.in_still(still, zone, smallest_face)
        self.unserved = max(self.unserved, len(faces) - MAX_TRACKS)
        placed: list[Visit] = []
        poor: list[Visit] = []
        for face in faces[:MAX_TRACKS]:
            if (quality := assess_still(face)).flaw and not quality.merit:
                self.flaws.append(quality.flaw)
                if not face.detection.doubtful:
                    poor.append(self._new_visit(face))
                    poor[-1].skipped = poor[-1].flaw = quality.flaw
            else:
                self.usable += 1
                placed.append(self._place(face, quality, still, placed))
        if len(placed) + len(poor) > self._most_people:
            self._most_people, self._seen_badly = len(placed) + len(poor), poor

    def _place(self, face: Face, quality: Quality, still: Image, taken: Sequence[Visit]) -> Visit:
        """Add a face to its person's visit. Two faces in one still are two people."""
        vectors = self._stages.extract_enough([face.pixels])
        sample = Sample(self._time, quality.merit, vectors, quality.flaw)
        others = (visit for visit in self._seen_well if visit not in taken)
        likeness = {visit: self._likeness(sample, visit) for visit in others}
        visit = max(likeness, key=likeness.__getitem__, default=None)
        if visit is None or likeness[visit] < SAME_PERSON:
            self._seen_well.append(visit := self._new_visit(face))
        if sample.vectors:
            visit.evidence.offer(sample)
        visit.box = face.detection.box
        visit.liveness.look(visit.liveness.checks, still, face.detection, self._time)
        portrait = Portrait.cut(still, face.detection)
        visit.portraits = with_another(visit.portraits, (sample, portrait))
        return visit

    def _likeness(self, sample: Sample, visit: Visit) -> float:
        if not (sample.vectors and visit.evidence):
            return 0.0
        earlier, match = visit.evidence.vectors(), self._matcher.match
        likeness = self._matcher.likeness(sample.vectors, earlier, same_scene=True) or 0.0
        named = match(sample.vectors).person
        return max(likeness, SAME_PERSON) if named and named == match(earlier).person else likeness

    def _new_visit(self, face: Face) -> Visit:
        liveness = LivenessState(self._stages.liveness, self._liveness)
        return Visit(self._camera, self._time, face.detection.box, liveness)
