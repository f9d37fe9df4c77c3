"""The work on one usable face in one frame: as little as its visit needs."""

from recognd.protocol.errors import PluginFault
from recognd.recognition.evidence import Sample
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Stages
from recognd.recognition.visit import Visit
from recognd.vision.alignment import Face, align
from recognd.vision.geometry import Frame, converted
from recognd.vision.portrait import Portrait
from recognd.vision.quality import merit


class Study:
    def __init__(
        self, stages: Stages, matcher: Matcher, frame: Frame, face: Face, time: float
    ) -> None:
        self._stages, self._matcher = stages, matcher
        self._frame, self._face, self._time = frame, face, time
        self._sample: Sample | None = None
        self._was_glanced = False

    def advance(self, visit: Visit, recheck_gap: float) -> bool:
        """Glance at the face or sample it, if either is due. Return whether to judge again."""
        stages, time, worth = self._stages, self._time, merit(self._face)
        if not visit.wants_sample(time, recheck_gap, worth):
            return False
        if recheck_gap and stages.quick and visit.may_glance(time, worth, self._matcher.threshold):
            glance = stages.extract([self._face.pixels], stages.quick)
            self._was_glanced = visit.glance(glance, time, self._matcher)
            if self._was_glanced:
                return visit.match.person is None
        if visit.continuity.in_doubt:
            visit.vitals.doubt()
        self._sample = self._take_sample(worth, is_first=not visit.evidence)
        return visit.add(self._sample, self._matcher)

    def conclude(self, visit: Visit) -> bool:
        """Keep the face for the visit that it has turned out to be of, and check its liveness."""
        if (self._sample or self._was_glanced) and not visit.continuity.in_doubt:
            visit.continuity.remember(self._face)
            if self._sample:
                visit.keep(self._sample, Portrait.cut(self._frame, self._face.detection))
        vitals = visit.vitals
        if not (checks := vitals.due(self._time)):
            return False
        before = vitals.answer, vitals.allows_name, vitals.is_suspect
        frame = converted(self._frame)
        vitals.look(checks, frame, self._face.detection, self._time, sparse=visit.sparse)
        return before != (vitals.answer, vitals.allows_name, vitals.is_suspect)

    def _take_sample(self, worth: float, *, is_first: bool) -> Sample:
        stages, face = self._stages, self._face
        try:
            refined = stages.finder.refine(self._frame, face.detection)
        except PluginFault:
            return Sample(self._time, worth, {})
        pixels = face.pixels if refined is face.detection else align(self._frame, refined).pixels
        # Every extractor sees a visit's first face, so a broken stand-in shows before it is needed.
        extract = stages.extract if is_first else stages.extract_enough
        return Sample(self._time, worth, extract([pixels]))
