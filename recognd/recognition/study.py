"""The work on one usable face in one frame: as little as its visit needs."""

from recognd.protocol.errors import PluginFault
from recognd.recognition.evidence import Sample
from recognd.recognition.matcher import Matcher
from recognd.recognition.portraits import with_another
from recognd.recognition.stages import Stages, Vectors
from recognd.recognition.visit import Visit
from recognd.vision.alignment import Face, align
from recognd.vision.geometry import Frame, converted
from recognd.vision.portrait import Portrait
from recognd.vision.quality import Quality


class Study:
    def __init__(
        self, stages: Stages, frame: Frame, face: Face, quality: Quality, time: float
    ) -> None:
        self._stages, self._frame, self._face = stages, frame, face
        self._quality, self._time = quality, time
        self._sample: Sample | None = None
        self._was_glanced = False

    def advance(self, visit: Visit, matcher: Matcher, recheck: float) -> None:
        """Glance at the face or sample it, if either is due."""
        stages, time, (merit, flaw) = self._stages, self._time, self._quality
        if not visit.wants_sample(time, recheck, merit):
            return
        if recheck and stages.quick and visit.may_glance(time, merit):
            glance = stages.extract([self._face.pixels], stages.quick)
            self._was_glanced = visit.glance(glance, time, matcher)
        if not self._was_glanced:
            if visit.continuity.in_doubt:
                visit.liveness.doubt()
            self._sample = Sample(time, merit, self._extract(is_first=not visit.evidence), flaw)
            visit.add(self._sample, matcher)

    def conclude(self, visit: Visit) -> None:
        """Keep the face for the visit that it has turned out to be of, and check its liveness."""
        if (self._sample or self._was_glanced) and not visit.continuity.in_doubt:
            visit.continuity.remember(self._face)
            if self._sample:
                portrait = Portrait.cut(self._frame, self._face.detection)
                visit.portraits = with_another(visit.portraits, (self._sample, portrait))
        if checks := visit.liveness.due(self._time):
            frame = converted(self._frame)
            visit.liveness.look(checks, frame, self._face.detection, self._time)

    def _extract(self, *, is_first: bool) -> Vectors:
        stages, face = self._stages, self._face
        try:
            refined = stages.finder.refine(self._frame, face.detection)
        except PluginFault:
            return {}
        pixels = face.pixels if refined is face.detection else align(self._frame, refined).pixels
        # Every extractor sees a visit's first face, so a broken stand-in shows before it is needed.
        extract = stages.extract if is_first else stages.extract_enough
        return extract([pixels])
