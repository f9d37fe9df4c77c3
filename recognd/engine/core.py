"""The engine: it keeps the gallery, the models and the cameras' pipelines in step."""

import logging
from collections.abc import Callable, Iterable
from functools import partial

from recognd.engine.live import Live
from recognd.engine.recogniser import Recogniser
from recognd.gallery.store import open_gallery
from recognd.gallery.templates import Progress, TemplateCache
from recognd.protocol.errors import NotRunning
from recognd.protocol.events import Action
from recognd.protocol.person import Person
from recognd.recognition.stages import Stages, Vectors
from recognd.settings import Settings

log = logging.getLogger(__name__)


class Engine:
    """One thread at a time may use it, holding the gallery's lock. `live` has its own thread."""

    def __init__(
        self,
        settings: Settings,
        progress: Progress = lambda done, total: None,
        live: Live | None = None,
        pause: Callable[[], object] = lambda: None,
    ) -> None:
        """`pause` is called between the photos of a `load`, and may change the gallery."""
        self.settings = settings
        self.gallery = open_gallery(settings.gallery_file)
        self.rebuilding: tuple[int, int] | None = None
        self._progress, self._live, self._pause = progress, live, pause
        self._recogniser: Recogniser | None = None
        self._caches: list[TemplateCache] = []
        """The one in use, and its successor while that is being filled."""
        self._revision = self.gallery.revision()

    @property
    def live(self) -> Live:
        if self._live is None:
            raise NotRunning("recognd is not running")
        return self._live

    @property
    def recogniser(self) -> Recogniser:
        """Loaded on first use, since listing, renaming and forgetting need no models."""
        return self._recogniser or self.load(Stages(self.settings))

    def load(self, stages: Stages) -> Recogniser:
        """Change to new stages. The old recogniser goes on matching until this returns."""
        revision, cache = self.gallery.revision(), TemplateCache(self.gallery, stages)
        self._caches.append(cache)
        try:
            for done, total in cache.fill():
                if total and (done, total) != self.rebuilding:
                    self.rebuilding = done, total
                    self._progress(done, total)
                self._pause()
        finally:
            self._caches.pop()
            self.rebuilding = None
        self.settings, self._caches, self._revision = stages.settings, [cache], revision
        self._recogniser = Recogniser(stages, cache.matcher)
        if self._live:
            self._live.post(partial(self._live.adopt, self._recogniser))
        return self._recogniser

    def faces_of(self, person: Person | None) -> list[Vectors]:
        """Return the vectors of each of a person's own photos. The models must be loaded."""
        return self._caches[0].faces_of(person) if person else []

    def catch_up(self) -> bool:
        """Do a little of what no request asks for. Return whether there may be more."""
        if self.gallery.revision() != self._revision:
            log.warning("another program has changed %s; loading it again", self.gallery.path)
            self.load(self.recogniser.stages)
        return any(cache.retry_one() for cache in self._caches)

    def changed(self, action: Action, person: Person, others: Iterable[Person] = ()) -> None:
        """Make a change to the gallery take hold. `others` have lost photos by it."""
        for cache in self._caches:
            if action == "forgotten":
                cache.remove(person)
            else:
                cache.load([person])
            cache.load(others)
        if self._live:
            self._live.post(partial(self._live.gallery_changed, action, person))
