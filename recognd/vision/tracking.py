"""Following faces from frame to frame, while running the detector as little as possible."""

import math
from collections import deque
from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise

from recognd.plugin import Box, Detection
from recognd.vision.finder import Finder
from recognd.vision.fixtures import Fixtures, Place, is_fixed
from recognd.vision.geometry import Frame
from recognd.vision.scene import Patch, Scene
from recognd.vision.search import Search

PATIENCE = 2.0
"""Seconds that a face may be out of sight before its track ends: a turn away, or a passer-by."""
MISSES = 2
"""Looks in a row that must miss it too, however far apart they are."""
COAST_LIMIT = 1.0
"""Seconds for which a face that looks unchanged is followed without the detector."""
RETRY_GAP = 0.4
"""Seconds between looks at where a face was lost. If it moves, a search finds it sooner.

This and `COAST_LIMIT` were tuned along with the gaps between searches.
"""
WALKING_SPEED = 10.0
"""In face widths per second: 1.4 m/s, for a face of 14 cm."""
SPARSE_GAP = 0.3
"""Seconds between frames in which one person can walk a body's width, into another's place."""
MAX_TRACKS = 64
"""Bounds the work that a crowd can make."""
LARGER = 1.2
"""How much wider a face must be to take another's track: more than a box's jitter."""


@dataclass(eq=False)
class Track:
    box: Box
    seen_at: float
    visible: bool = False
    detection: Detection | None = None
    """The face in the current frame, if the detector was asked and found it."""
    broken: bool = False
    """Whether this face could be someone else's: it was lost until now, or it touches another."""
    velocity: tuple[float, float] = (0.0, 0.0)
    patch: Patch | None = None
    detector_at: float = -math.inf
    """When the detector last looked for it."""
    misses: int = 0
    place: Place | None = None
    fixed: bool = False
    """Whether it has kept so still, for so long, that it is taken for a picture."""

    def expected(self, time: float) -> Box:
        elapsed = min(time - self.seen_at, 0.2)
        x, y = self.box.x + self.velocity[0] * elapsed, self.box.y + self.velocity[1] * elapsed
        return Box(x, y, self.box.width, self.box.height)

    def distance(self, box: Box, time: float) -> float:
        return math.dist(self.expected(time).centre, box.centre) / self.box.width

    def move(self, box: Box, time: float) -> None:
        (x, y), (old_x, old_y) = box.centre, self.box.centre
        elapsed = max(time - self.seen_at, 0.1)  # over less, the detector's jitter would dominate
        self.velocity = (x - old_x) / elapsed, (y - old_y) / elapsed
        self.box, self.seen_at, self.visible, self.misses = box, time, True, 0

    def confirm(self, detection: Detection, time: float, scene: Scene) -> None:
        self.move(detection.box, time)
        self.detection, self.detector_at = detection, time
        self.patch = scene.patch(detection.box)

    def lose(self) -> None:
        self.visible, self.detection = False, None
        self.misses += 1

    def is_over(self, time: float) -> bool:
        return time - self.seen_at > PATIENCE and self.misses >= MISSES


class Tracker:
    def __init__(self, finder: Finder, search: Search, *, coast: bool = True) -> None:
        self.finder = finder
        self.tracks: list[Track] = []
        self.unserved = 0
        """How many faces are in view that are too many to track."""
        self._search, self._coast = search, coast
        self._fixtures = Fixtures()
        self._times: deque[float] = deque(maxlen=3)

    @property
    def visitors(self) -> list[Track]:
        return [track for track in self.tracks if not track.fixed]

    @property
    def gap(self) -> float:
        """Seconds between frames. One long gap is only a hiccup."""
        return min((later - earlier for earlier, later in pairwise(self._times)), default=0.0)

    @property
    def is_sparse(self) -> bool:
        """Whether frames are so far apart that each is a picture of its own."""
        return self.gap >= SPARSE_GAP

    def update(self, frame: Frame, time: float, scene: Scene, wanted: Container[Track]) -> None:
        """Move the tracks to this frame. The `wanted` ones get a detection, if they are in view."""
        unwatched = bool(self._times) and time - self._times[-1] >= SPARSE_GAP
        self._times.append(time)
        self._drop_lost(time)
        unbroken = self._follow(frame, time, scene, wanted)
        self._add_newcomers(frame, time, scene)
        self._drop_lost(time)
        visible = [track for track in self.tracks if track.visible]
        for track in visible:
            track.broken = unwatched or track not in unbroken or self._touches(track, visible)
            if track.detection:
                track.place = self._fixtures.place_of(track.box, track.place, time, frame)
                track.fixed = is_fixed(track.place, time)

    def go_blind(self, time: float) -> None:
        """Count a frame in which the detector has failed as one that shows nobody."""
        for track in self.tracks:
            track.lose()
        self._drop_lost(time)

    def _drop_lost(self, time: float) -> None:
        self.tracks = [track for track in self.tracks if not track.is_over(time)]

    def _follow(
        self, frame: Frame, time: float, scene: Scene, wanted: Container[Track]
    ) -> set[Track]:
        """Return the tracks that were in view, and still are."""
        in_view = [track for track in self.tracks if track.visible]
        may_coast = self._coast and not self.is_sparse
        claims = []
        for track in self.tracks:
            track.lose()
            expected, since_detector = track.expected(time), time - track.detector_at
            if may_coast and track not in in_view and since_detector < RETRY_GAP:
                continue
            if may_coast and track in in_view and since_detector < COAST_LIMIT:
                alone = track not in wanted and not self._touches(track, in_view)
                box = scene.locate(track.patch, expected) if alone and track.patch else None
                if box and scene.zone.admits(box, frame):
                    track.move(box, time)
                    continue
            track.detector_at = time
            found = self.finder.follow(frame, expected)
            if found and scene.zone.admits(found.box, frame):
                stretch = time - track.seen_at + track.distance(found.box, time)
                claims.append((stretch, track, found))
        for _, track, found in sorted(claims, key=lambda claim: claim[0]):
            if self._is_new(found):
                track.confirm(found, time, scene)
        return {track for track in in_view if track.visible}

    def _add_newcomers(self, frame: Frame, time: float, scene: Scene) -> None:
        known = [track.box for track in self.tracks if track.visible]
        guesses = self._search.guesses(self.finder, frame, time, scene, known)
        turned_away = 0
        for guess in sorted(guesses, key=lambda guess: -guess.box.width):
            if not self._is_new(guess):
                continue
            if not self._has_room_for(guess.box):
                turned_away += 1
                continue
            found = self.finder.follow(frame, guess.box)
            if found and self._is_new(found) and scene.zone.admits(found.box, frame):
                track = self._lost_track_near(found.box, time) or self._new_track(found.box, time)
                track.confirm(found, time, scene)
                if len(self.tracks) > MAX_TRACKS:
                    evicted = self._least_track()
                    self.tracks.remove(evicted)
                    turned_away += evicted.visible
        if self._search.swept_at == time or len(self.tracks) < MAX_TRACKS:
            self.unserved = turned_away
        else:  # a search of one region says nothing of the others
            self.unserved = max(self.unserved, turned_away)

    def _has_room_for(self, box: Box) -> bool:
        if len(self.tracks) < MAX_TRACKS:
            return True
        least = self._least_track()
        return not least.visible or box.width > LARGER * least.box.width

    def _least_track(self) -> Track:
        return min(self.tracks, key=lambda track: (track.visible, track.box.width))

    def _is_new(self, face: Detection) -> bool:
        return not face.box.is_among(track.box for track in self.tracks if track.visible)

    @staticmethod
    def _touches(track: Track, others: list[Track]) -> bool:
        return any(other.box.overlap(track.box) for other in others if other is not track)

    def _lost_track_near(self, box: Box, time: float) -> Track | None:
        growth = 2 + self.gap  # someone may walk up between frames
        unseen = max(self.gap, SPARSE_GAP)
        candidates = [
            track
            for track in self.tracks
            if not track.visible
            and 1 / growth < box.width / track.box.width < growth
            and track.distance(box, time) < 1 + WALKING_SPEED * min(time - track.seen_at, unseen)
        ]
        return min(candidates, key=lambda track: track.distance(box, time), default=None)

    def _new_track(self, box: Box, time: float) -> Track:
        self.tracks.append(Track(box, time))
        return self.tracks[-1]
