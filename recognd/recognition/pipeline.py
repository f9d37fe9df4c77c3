"""One camera's frames in, events out. No thread, socket or clock: time is an argument."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from recognd.protocol.errors import PluginFault
from recognd.protocol.events import CameraChange, CameraState, Departure, Event, Identity, Verdict
from recognd.recognition.decision import Phase
from recognd.recognition.liveness import LivenessState
from recognd.recognition.matcher import Matcher
from recognd.recognition.portraits import best_portraits
from recognd.recognition.rules import RULES
from recognd.recognition.stages import Stages
from recognd.recognition.stills import Moment
from recognd.recognition.strangers import Strangers
from recognd.recognition.study import Study
from recognd.recognition.visit import Visit, judge_together
from recognd.settings import LivenessPolicy
from recognd.vision.alignment import align
from recognd.vision.geometry import Frame
from recognd.vision.quality import assess
from recognd.vision.scene import Freeze, Scene
from recognd.vision.search import Search
from recognd.vision.strobe import PAIR_GAP
from recognd.vision.tracking import Track, Tracker
from recognd.vision.zone import EVERYWHERE, Zone


@dataclass(frozen=True)
class Pace:
    """The seconds between pieces of work. Each could be done on every frame, to no gain."""

    look: float = 0.085
    sweep: float = 3.0
    recheck: float = 3.0
    hurry: float = 0.025
    """While a name is at stake. Frames closer than this are all but the same picture."""


EVERY_FRAME = Pace(0, 0, 0, 0)
QUIET_AFTER = 0.5
"""Seconds without motion: long enough for a few searches of whatever moved."""


class Pipeline:
    _scene: Scene
    _search: Search
    _tracker: Tracker

    def __init__(
        self,
        camera: str,
        stages: Stages,
        matcher: Matcher,
        smallest_face: float = 40,
        pace: Pace | None = None,
        on_departure: Callable[[Visit], None] = lambda visit: None,
        zone: Zone = EVERYWHERE,
        strangers: Strangers | None = None,
        liveness: LivenessPolicy = "refuse-spoofs",
    ) -> None:
        self.camera, self.liveness = camera, liveness
        self.state: CameraState | None = None
        self.next_look = -math.inf
        """Frames before this time cannot change a verdict, and need not even be converted."""
        self.skipped: Counter[str] = Counter()
        self.usable = self.unserved = 0
        self.was_unlit = False
        """Whether the latest frame was passed over, because a strobe had left it dark."""
        self.is_quiet = False
        """Whether nobody is in view and nothing moves, so that the camera may doze."""
        self.unsure: Counter[str] = Counter()
        self._stages, self._matcher = stages, matcher
        self._smallest_face, self._pace = smallest_face, pace or Pace()
        self._on_departure, self._zone = on_departure, zone
        self._strangers = Strangers() if strangers is None else strangers
        self._visits: dict[Track, Visit] = {}
        self._freeze = Freeze()
        self._start_over()

    @property
    def visits(self) -> list[Visit]:
        return list(self._visits.values())

    @property
    def visits_in_view(self) -> list[Visit]:
        return [visit for track, visit in self._visits.items() if track.visible]

    @property
    def fixtures(self) -> int:
        return sum(track.fixed for track in self._tracker.tracks)

    def process(self, frame: Frame, time: float) -> list[Event]:
        state = self._scene.observe(frame, time)
        self.next_look = time if self._scene.strobe.wants_next else time + self._pace.look
        self.was_unlit = state is None
        if state is None:
            self._unlit_at, self.is_quiet = time, False
            return []
        events = self._enter(state, time)
        if state is CameraState.STALLED:
            return events + self._end_all(time)
        recheck = self._pace.recheck
        wanted = [track for track, visit in self._visits.items() if visit.wants_look(time, recheck)]
        try:
            self._tracker.update(frame, time, self._scene, wanted)
        except PluginFault:  # the guard has logged it; nobody is seen, and visits run out
            self._tracker.go_blind(time)
        visitors, self.unserved = self._tracker.visitors, self._tracker.unserved
        for track in [track for track in self._visits if track not in visitors]:
            events += self._end(track, time)
        for track in visitors:
            if track.visible:
                events += self._recognise(track, frame, time)
        events += self._judge(time, is_last=self._tracker.is_sparse)
        settling = [each for each in self.visits_in_view if each.evidence and not each.skipped]
        if any(not (each.sample_gap(recheck) or each.continuity.in_doubt) for each in settling):
            self.next_look = min(self.next_look, time + self._pace.hurry)
        # Every key frame of a strobing camera might be an unlit one.
        strobing = time - self._unlit_at < 2 * PAIR_GAP
        self.is_quiet = not (visitors or strobing) and time - self._search.moved_at >= QUIET_AFTER
        return events

    def admit(self, moment: Moment | None, time: float) -> list[Event]:
        """In place of frames: end the open visits, and announce those of some stills."""
        events = self._enter(CameraState.ONLINE, time) + self._end_all(time)
        if moment is None:
            return events
        self.usable, self.unserved = self.usable + moment.usable, moment.unserved
        self.skipped.update(map(str, moment.flaws))
        for visit in moment.visits:
            self._visits[Track(visit.box, time, visible=True)] = visit
            visit.liveness.finish(is_still=True)
            visit.weigh(self._matcher)
        return events + self._judge(time, is_over=True)

    def interrupt(self, state: CameraState, time: float) -> list[Event]:
        """Report that frames have stopped coming."""
        if state is self.state:
            return []
        events = self._end_all(time)
        self._freeze.interrupt()
        self._start_over()
        return events + self._enter(state, time)

    def reconsider(self, time: float) -> list[Event]:
        """Judge the open visits again, now that the gallery has changed."""
        for visit in self.visits:
            visit.weigh(self._matcher)
        return self._judge(time, afresh=True)

    def adopt(self, stages: Stages, matcher: Matcher, time: float) -> list[Event]:
        """Change to new stages. Open visits go on if their evidence still means the same."""
        old, self._stages, self._matcher = self._stages, stages, matcher
        self._tracker.finder = stages.finder
        if old.members and _fingerprints(old) == _fingerprints(stages):
            return self.reconsider(time)
        events = self._end_all(time)
        self._start_over()
        return events

    def _start_over(self) -> None:
        self.next_look = self._unlit_at = -math.inf
        self.unserved, self.is_quiet = 0, False
        self._scene = Scene(self._smallest_face, self._zone, self._freeze)
        busy_gap = 1 / self._stages.detector.searches_per_second
        self._search = Search(self._smallest_face, busy_gap, self._pace.sweep)
        self._tracker = Tracker(self._stages.finder, self._search, coast=self._pace.look > 0)

    def _recognise(self, track: Track, frame: Frame, time: float) -> list[Event]:
        visit, events = self._visits.get(track) or self._begin(track, time), []
        study = self._examine(visit, track, frame, time)
        if study:
            study.advance(visit, self._matcher, self._pace.recheck)
        if visit.continuity.is_broken(time) or self._was_replaced(visit):
            events, misfits = self._end(track, time), visit.continuity.misfits
            visit = self._begin(track, misfits[0].time if misfits else time)
            visit.sightings = len(misfits) * self._frames_per_look
            visit.inherit(misfits, self._matcher)
        if not visit.continuity.in_doubt:  # or the name would be shown on what may be another face
            visit.seen_at, visit.box = time, track.box
        if study:
            study.conclude(visit)
        return events

    def _judge(self, time: float, **occasion: bool) -> list[Event]:
        news = judge_together(self.visits, self.visits_in_view, self._matcher.threshold, **occasion)
        return [self._announce(visit, time) for visit in news]

    def _begin(self, track: Track, time: float) -> Visit:
        liveness = LivenessState(self._stages.liveness, self.liveness)
        self._visits[track] = Visit(self.camera, time, track.box, liveness)
        return self._visits[track]

    @property
    def _frames_per_look(self) -> int:
        """One frame of a slow camera stands for as long a stay as several of video do."""
        return RULES.sightings if self._tracker.is_sparse else 1

    def _was_replaced(self, visit: Visit) -> bool:
        """One misfit is enough where frames are far apart, or the person has been away."""
        misfits, is_sparse = visit.continuity.misfits, self._tracker.is_sparse
        if not (misfits and (is_sparse or misfits[0].time - visit.seen_at >= RULES.away)):
            return False
        person = self._matcher.match(misfits[-1].vectors).person
        return person is None or person != visit.match.person

    def _examine(self, visit: Visit, track: Track, frame: Frame, time: float) -> Study | None:
        """Return the track's face if the detector has found it, and it is any use."""
        if track.broken:
            visit.continuity.doubt(time, was_lost=True)
        if track.detection is None:
            return None
        face = align(frame, track.detection)
        quality = assess(face)
        visit.sightings += self._frames_per_look * (not track.detection.doubtful)
        visit.examined_at, visit.flaw = time, quality.flaw
        visit.skipped = None if quality.merit and visit.sightings else quality.flaw
        if visit.skipped:
            self.skipped[str(visit.skipped)] += 1
            return None
        self.usable += 1
        visit.continuity.notice(face, time)
        return Study(self._stages, frame, face, quality, time)

    def _end(self, track: Track, time: float) -> list[Event]:
        visit = self._visits.pop(track)
        if not visit.is_public:
            return []
        events = []
        if visit.state.phase is Phase.PENDING:
            visit.liveness.finish()
            visit.judge(self._matcher.threshold, is_over=True)
            events.append(self._announce(visit, time))
        visit.close()
        visit.portraits = best_portraits(visit.portraits, visit.evidence.samples, self._matcher)
        self._strangers.admit(visit, self._matcher, is_over=True)
        self._on_departure(visit)
        return [*events, Departure(**vars(visit.facts()), time=time, duration=visit.duration)]

    def _end_all(self, time: float) -> list[Event]:
        self._tracker.tracks.clear()
        return [event for track in list(self._visits) for event in self._end(track, time)]

    def _announce(self, visit: Visit, time: float) -> Event:
        visit.portraits = best_portraits(visit.portraits, visit.evidence.samples, self._matcher)
        self._strangers.admit(visit, self._matcher)
        if visit.match.verdict is Verdict.UNSURE and not visit.is_repeat:
            self.unsure[str(visit.match.doubt)] += 1
        return Identity(**vars(visit.sighting()), time=time, repeat=visit.is_repeat)

    def _enter(self, state: CameraState, time: float) -> list[Event]:
        if state is self.state:
            return []
        self.state = state
        return [CameraChange(time=time, camera=self.camera, state=state)]


def _fingerprints(stages: Stages) -> set[str]:
    return {member.fingerprint for member in stages.members.values()}
