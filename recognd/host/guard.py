"""Fault isolation: a plugin that raises, hangs or returns rubbish gives no evidence."""

import logging
import math
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import cache, partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, NoReturn, TypeVar

import numpy as np

from recognd.plugin.types import (
    Box,
    Context,
    Detection,
    Detector,
    Extractor,
    Floats,
    Image,
    LivenessCheck,
    Source,
    overrides,
)
from recognd.protocol.errors import PluginFault, describe

log = logging.getLogger(__name__)

SECONDS_TO_LOAD = 60.0
SECONDS_PER_CALL = 2.0
SECONDS_PER_FACE = 0.5
SECONDS_PER_MEGAPIXEL = 10.0
SECONDS_FOR_SUM = 0.0005
"""The limits above suit a processor ten times slower than a desktop's, which takes this long."""
SECONDS_BETWEEN_LOG_LINES = 60.0
MAX_FACES = 1000
MAX_VALUE = 1e15
"""Sums of squares of larger numbers would overflow float32."""

T = TypeVar("T")
_Job = Callable[[], object] | None
_Outcome = tuple[Any, BaseException | None]


class Guard:
    """Runs one plugin's code, a call at a time, on a thread that the caller can walk away from."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.fault: str | None = None
        """The latest fault. It stays after a recovery, for `status`."""
        self.faults = 0
        self.calls = 0
        self.seconds = 0.0
        self._abandoned = False
        self._logged_at = -SECONDS_BETWEEN_LOG_LINES
        self._turn = threading.Lock()
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._outcomes: SimpleQueue[_Outcome] = SimpleQueue()
        queues = (self._jobs, self._outcomes)
        threading.Thread(target=_serve, args=queues, name=label, daemon=True).start()
        weakref.finalize(self, self._jobs.put, None)

    @property
    def hung(self) -> bool:
        return self._abandoned and self._outcomes.empty()

    def load(self, job: Callable[[], T]) -> T:
        """Run an import or a constructor. Its failure is for the caller to report."""
        with self._turn:
            return self._run(partial(copy_context().run, job), SECONDS_TO_LOAD)

    def call(self, job: Callable[[], T], seconds: float) -> T:
        with self._turn:
            started = time.perf_counter()
            try:
                return self._run(job, seconds)
            except PluginFault as fault:
                self._report(str(fault))
            finally:
                self.calls += 1
                self.seconds += time.perf_counter() - started

    def _run(self, job: Callable[[], T], seconds: float) -> T:
        if self.hung:
            raise PluginFault("hung: an earlier call has not returned")
        if self._abandoned:
            self._outcomes.get()
            self._abandoned = False
        self._jobs.put(job)
        seconds *= _allowance()
        try:
            result: T
            result, error = self._outcomes.get(timeout=seconds)
        except Empty:
            self._abandoned = True
            raise PluginFault(f"hung: no answer in {seconds:.1f} s") from None
        if error is not None:
            raise PluginFault(describe(error))
        return result

    def _report(self, fault: str) -> NoReturn:
        self.fault = fault
        self.faults += 1
        if time.monotonic() - self._logged_at >= SECONDS_BETWEEN_LOG_LINES or self.faults == 1:
            self._logged_at = time.monotonic()
            log.error("%s failed: %s", self.label, fault)
        raise PluginFault(f"{self.label} failed: {fault}")


@cache
def _allowance() -> float:
    """Return how many times the usual limits this processor needs, by timing a fixed sum."""
    square, times = np.ones((128, 128), np.float32), []
    for _ in range(3):
        started = time.thread_time()
        square @ square
        times.append(time.thread_time() - started)
    return max(min(times) / SECONDS_FOR_SUM, 1)


def _serve(jobs: SimpleQueue[_Job], outcomes: SimpleQueue[_Outcome]) -> None:
    while job := jobs.get():
        try:
            outcomes.put((job(), None))
        except BaseException as error:
            outcomes.put((None, error))
        del job  # it would keep its guard, and so this thread, alive


class GuardedDetector(Detector):
    def __init__(self, factory: type[Detector], context: Context) -> None:
        self.guard = Guard(f"detector {factory.name}")
        self.plugin = self.guard.load(lambda: factory(context))
        for fact in ("name", "smallest_face", "best_face", "searches_per_second", "min_confidence"):
            value = getattr(self.plugin, fact)
            if fact != "name" and not (isinstance(value, int | float) and 0 < value <= 1000):
                raise PluginFault(f"{fact} must be a number above 0 and up to 1000, not {value!r}")
            setattr(self, fact, value)

    def detect(self, image: Image, smallest: int, largest: int) -> Sequence[Detection]:
        def job() -> list[Detection]:
            faces = list(islice(self.plugin.detect(image, smallest, largest), MAX_FACES + 1))
            if len(faces) > MAX_FACES:
                raise PluginFault(f"returned more than {MAX_FACES} faces")
            return [_checked_face(face, image) for face in faces]

        return self.guard.call(job, SECONDS_PER_CALL + SECONDS_PER_MEGAPIXEL * image.size / 3e6)


class GuardedExtractor:
    def __init__(self, factory: type[Extractor], context: Context) -> None:
        self.name = factory.name
        self.guard = Guard(f"extractor {self.name}")
        self.plugin = self.guard.load(lambda: factory(context))
        self.has_distance = overrides(self.plugin, "distance")
        self.dimensions: int | None = None
        """Fixed by the first answer."""

    def extract(self, faces: Image) -> Floats:
        def job() -> Floats:
            vectors = _checked(self.plugin.extract(faces.copy()), len(faces), self.dimensions)
            if not vectors.any(axis=1).all():
                raise PluginFault("returned a vector of zeros")
            self.dimensions = vectors.shape[1]
            return vectors

        return self.guard.call(job, SECONDS_PER_CALL + SECONDS_PER_FACE * len(faces))

    def as_template(self, vectors: Floats, shares: Floats | None = None) -> Floats:
        """Pool (..., n, d) vectors, by (n,) shares, into (..., d) templates for `similarity`."""
        if shares is None:
            shares = np.full(vectors.shape[-2], 1 / vectors.shape[-2], np.float32)
        return np.asarray(shares @ vectors) if self.has_distance else _unit(shares @ _unit(vectors))

    def similarity(self, probes: Floats, templates: Floats) -> Floats:
        """Map (n, d) vectors and (m, d) templates to (n, m) scores: higher is more alike."""
        if not self.has_distance:
            return np.asarray(templates @ _unit(probes).T).T
        shape = len(probes), len(templates)
        return -self.guard.call(
            lambda: _checked(self.plugin.distance(_frozen(probes), _frozen(templates)), *shape),
            SECONDS_PER_CALL + probes.size * len(templates) / 1e7,
        )


class GuardedLiveness:
    def __init__(self, factory: type[LivenessCheck], context: Context) -> None:
        self.name = factory.name
        self.guard = Guard(f"liveness {self.name}")
        self.plugin = self.guard.load(lambda: factory(context))
        self.interval = self.guard.load(lambda: float(self.plugin.interval))

    def look(self, frame: Image, face: Detection, time: float, memory: dict[str, Any]) -> float:
        def job() -> float:
            evidence = float(self.plugin.look(_frozen(frame), face, time, memory))
            if not math.isfinite(evidence):
                raise PluginFault(f"returned {evidence}")
            return evidence if self.plugin.confirms else min(evidence, 0)

        return self.guard.call(job, SECONDS_PER_CALL + SECONDS_PER_FACE)


class GuardedSource(Source):
    """Needs no thread of its own: a source that hangs holds up only its camera's."""

    def __init__(
        self, factory: type[Source], context: Context, address: str, redact: Callable[[str], str]
    ) -> None:
        self._label, self._redact = f"source {factory.name}", redact
        self.plugin = self._call(lambda: factory(context, address))

    def grab(self) -> bool:
        return self._call(lambda: bool(self.plugin.grab()))

    def retrieve(self) -> Image | None:
        return self._call(lambda: _checked_frame(self.plugin.retrieve()))

    def close(self) -> None:
        self._call(self.plugin.close)

    def _call(self, job: Callable[[], T]) -> T:
        try:
            return job()
        except BaseException as error:
            raise PluginFault(f"{self._label} failed: {self._redact(describe(error))}") from None


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20))


def _frozen(array: Floats) -> Floats:
    view = array.view()
    view.flags.writeable = False
    return view


def _checked(answer: object, rows: int, columns: int | None) -> Floats:
    array = np.array(answer, dtype=np.float32)  # a copy, which the plugin cannot change later
    if array.ndim != 2 or array.shape != (rows, columns or array.shape[1]) or not array.size:
        raise PluginFault(f"returned shape {array.shape}, not ({rows}, {columns or 'd'})")
    if not np.abs(array).max() <= MAX_VALUE:
        raise PluginFault(f"returned NaN, infinity or a number beyond {MAX_VALUE:g}")
    return array


def _checked_frame(frame: Image | None) -> Image | None:
    if frame is None:
        return None
    pixels = np.array(frame, order="C")  # a copy: the plugin may fill its array with the next frame
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
        raise PluginFault(f"frames must be (h, w, 3) uint8, not {pixels.shape} {pixels.dtype}")
    return pixels


def _checked_face(face: Detection, image: Image) -> Detection:
    landmarks = _checked(face.landmarks, 5, 2)
    box, confidence = Box(*map(float, face.box)), float(face.confidence)
    if not (math.isfinite(confidence) and is_plausible(box, landmarks, *image.shape[1::-1])):
        raise PluginFault(f"returned an impossible face: {box}, landmarks {landmarks.tolist()}")
    return Detection(box, landmarks, confidence)


def is_plausible(box: Box, landmarks: Floats, width: int, height: int) -> bool:
    """Whether a face lies about where its picture is, and is safe to crop and align."""
    reach = 4 * max(width, height)
    return (
        all(abs(value) <= reach for value in (*box, *landmarks.ravel().tolist()))
        and min(box.width, box.height) >= 1
        and math.dist(*landmarks[:2].tolist()) >= 0.01
    )
