"""A thread that keeps one source drained and connected, and holds its newest frame."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple, TypeAlias

from recognd import settings
from recognd.capture.addresses import shown
from recognd.capture.feed import Doze, Feed, Pixels
from recognd.capture.key_frames import KeyFrames
from recognd.capture.pulse import SLOWEST_GAP, STALLED_AFTER, Pulse
from recognd.protocol.errors import Unavailable, describe
from recognd.protocol.events import CameraState

log = logging.getLogger(__name__)

FIRST_RETRY = 0.25
LAST_RETRY = 4.0
"""Seconds. A camera that is back is soon seen, and one that is away costs next to nothing."""
SECONDS_TO_CLOSE = 2.0
"""How long an opening waits for the same source to be closed: a device admits one user."""
SECONDS_TO_HANDLE = 1.0
"""How long catching up waits for a frame to be dealt with, before it goes on regardless."""
MAX_STUCK_THREADS = 8
"""Python cannot end a thread, so each call that never returns leaks one."""

Opener: TypeAlias = Callable[[Doze | None], Feed]


class Frame(NamedTuple):
    pixels: Pixels
    time: float
    """On the monotonic clock."""


class Abandoned(Exception):
    """This thread's camera has stopped, or has gone on without it."""


class Camera:
    def __init__(
        self,
        name: str,
        options: settings.Camera,
        opener: Opener,
        notify: Callable[[], None],
        doze: Doze | None = None,
        replaces: Iterable["Camera"] = (),
    ) -> None:
        """`notify` is called, on the camera's thread, when there is a frame or a failure."""
        self.name, self.options = name, options
        self.opener = opener
        """May be replaced at any time, and is used from the next attempt on."""
        self.problem: str | None = None
        self.frames = self.dropped = self.connections = 0
        self.quiet_frames = self.dozed = 0
        """Those that came while dozing was possible, and those that it left undecoded."""
        self.key_frames: KeyFrames | None = None
        self.delay: float | None = None
        self._notify, self._doze, self._source = notify, doze, shown(options.source)
        self._wanted_from = self._newest_time = -math.inf
        self._newest: Frame | None = None
        self._connected = self._quiet = False
        self._pulse: Pulse | None = Pulse(time.monotonic())
        self._lock = threading.Lock()
        self._stopping, self._handled = threading.Event(), threading.Event()
        self._stuck: list[threading.Thread] = []
        self._start([old._thread for old in replaces if old.options.source == options.source])

    def take(self) -> Frame | None:
        with self._lock:
            frame, self._newest = self._newest, None
        return frame

    def handled(self, next_wanted: float, quiet: bool) -> None:
        """Say that the frame taken last is dealt with, and from what time the next is of use."""
        self._wanted_from, self._quiet = next_wanted, quiet
        if self._doze:
            self._doze.quiet = quiet
        self._handled.set()

    def outage(self, now: float) -> CameraState | None:
        """Return the camera's state if frames are not coming, and reopen a source that hangs.

        Call it every second or so: a thread that is stuck in its source can do neither.
        """
        with self._lock:
            if self._pulse and self._pulse.is_dead(now):
                self._replace_thread(now)
            if self._pulse and self._pulse.is_late(now) and self.problem is None:
                self._note(f"no frames are coming from {self._source}")
            if self.problem is None:
                return None
            return CameraState.STALLED if self._connected else CameraState.OFFLINE

    def stop(self) -> None:
        self._stopping.set()
        self._handled.set()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _start(self, after: list[threading.Thread]) -> None:
        name = f"camera {self.name}"
        self._thread = threading.Thread(target=self._run, args=[after], name=name, daemon=True)
        self._thread.start()

    def _replace_thread(self, now: float) -> None:
        self._connected = False
        self._stuck = [thread for thread in self._stuck if thread.is_alive()]
        if len(self._stuck) >= MAX_STUCK_THREADS:
            self._note(f"{self._source} hangs each time that it is opened; restart recognd")
            return
        self._note(f"no frames are coming from {self._source}")
        self._stuck.append(self._thread)
        self._pulse = Pulse(now)
        self._start([self._thread])

    def _run(self, after: list[threading.Thread]) -> None:
        while after:
            after.pop().join(SECONDS_TO_CLOSE)
        delay = FIRST_RETRY
        with suppress(Abandoned):
            while True:
                pulse = Pulse(time.monotonic())
                with self._in_charge():
                    self._pulse = pulse
                try:
                    if self._play(pulse):
                        return
                except Abandoned:
                    raise
                except Exception as error:
                    self._fail(describe(error))
                    delay = FIRST_RETRY if pulse.beating else min(delay * 2, LAST_RETRY)
                    self._stopping.wait(delay)

    def _play(self, pulse: Pulse) -> bool:
        """Read the source to its end, and return whether that is the camera's end too."""
        with closing(self.opener(self._doze)) as feed:
            self._drain(feed, pulse)
        if not pulse.beating:
            raise Unavailable(f"{self._source} gave no frames")
        if not feed.finite:
            raise Unavailable(f"lost {self._source}")
        if not self.options.loop:
            self._fail("the video has ended", logging.INFO)
        return not self.options.loop

    def _drain(self, feed: Feed, pulse: Pulse) -> None:
        opened_at = newest_at = time.monotonic()
        while feed.grab():
            if feed.awaits_key_frame:
                self._await_key_frame(pulse, opened_at)
            if feed.paced:
                early = opened_at + feed.time - time.monotonic()
                pause = min(early, feed.interval + SLOWEST_GAP)  # any more is a jump of its clock
                opened_at -= early - pause
                self._pause(pause, pulse)
            if not feed.behind:  # while catching up, the newest packet stays the same
                newest_at = time.monotonic()
            taken_at = newest_at - feed.behind
            # A source proves itself with pixels: one that only grabs must not pass for working.
            proven = pulse.beating and self.problem is None
            skipped = feed.asleep or (proven and taken_at < self._wanted_from)
            pixels = None if skipped else feed.retrieve()
            with self._in_charge():
                if skipped or pixels is not None:
                    self._arrived(feed, pulse, pixels, taken_at)
            if pixels is not None:
                self._notify()
                if feed.behind:  # or all but the last of the frames caught up on would be dropped
                    self._handled.wait(SECONDS_TO_HANDLE)
        if feed.finite:
            self._pause(feed.interval, pulse)  # the last frame's own time on screen

    def _await_key_frame(self, pulse: Pulse, opened_at: float) -> None:
        """Opening the source afresh would only start the wait again."""
        with self._in_charge():
            pulse.hold(now := time.monotonic())
            if now - opened_at > STALLED_AFTER:
                advice = "shorten the camera's key frame interval"
                self._note(f"waiting for a key frame from {self._source}; {advice}")

    def _arrived(self, feed: Feed, pulse: Pulse, pixels: Pixels | None, taken_at: float) -> None:
        pulse.beat(time.monotonic())
        pulse.excuse(feed.delay or 0)  # the next segment may take as long
        self.delay = feed.delay
        if feed.behind:  # it was counted when it was slept through
            self.dozed = max(self.dozed - 1, 0)
        else:
            self.frames += 1
            self.quiet_frames += self._quiet
            self.dozed += feed.asleep
        self.connections += not self._connected
        self._connected, self.problem = True, None
        if self.key_frames is None or (feed.key_frames and feed.key_frames.interval):
            self.key_frames = feed.key_frames
        if pixels is not None:
            self.dropped += self._newest is not None
            self._newest_time = max(taken_at, self._newest_time)
            self._newest = Frame(pixels, self._newest_time)
            self._handled.clear()

    def _pause(self, seconds: float, pulse: Pulse) -> None:
        if seconds > 0:
            pulse.excuse(seconds)
            if self._stopping.wait(seconds):
                raise Abandoned

    def _fail(self, problem: str, level: int = logging.WARNING) -> None:
        with self._in_charge():
            self._connected, self._pulse, self.delay = False, None, None
            self._note(problem, level)
        self._notify()

    def _note(self, problem: str, level: int = logging.WARNING) -> None:
        if problem != self.problem:
            log.log(level, "camera %s: %s", self.name, problem)
        self.problem = problem

    @contextmanager
    def _in_charge(self) -> Iterator[None]:
        with self._lock:
            if self._stopping.is_set() or self._thread is not threading.current_thread():
                raise Abandoned
            yield
