"""The engine: it keeps the gallery, the models and the cameras' pipelines in step."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from recognd.engine.live import Live
from recognd.engine.recogniser import Recogniser
from recognd.engine.recording import stored_strangers
from recognd.gallery.store import open_gallery
from recognd.gallery.templates import Progress, TemplateCache
from recognd.history.keeper import Keeper
from recognd.protocol.attributes import Attributes
from recognd.protocol.errors import NotRunning, RecogndError, Unavailable
from recognd.protocol.events import Action
from recognd.protocol.fleet import FleetStatus
from recognd.protocol.names import clean_name
from recognd.protocol.person import Person
from recognd.recognition.evidence import joined
from recognd.recognition.stages import Stages, Vectors
from recognd.settings import Settings

log = logging.getLogger(__name__)

SECONDS_FOR_LOOKALIKES = 0.05
"""At the start, and then each time that the engine is idle."""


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
        self.fleet_report: tuple[float, FleetStatus] | None = None
        """What the fleet's bridge last said, and when. Any thread may read it."""
        self._progress, self._live, self._pause = progress, live, pause
        self._recogniser: Recogniser | None = None
        self._caches: list[TemplateCache] = []
        """The one in use, and its successor while that is being filled."""
        self._revision = self.gallery.revision()
        self.history = live.history if live else Keeper(settings.state_dir, settings.history)
        self.erasure_problem: str | None = None
        """Why someone who is forgotten or merged is still stored. Any thread may read it."""
        self.finish_erasing()

    @property
    def lookalikes(self) -> list[tuple[Person, Person]]:
        """Any thread may ask."""
        return next((cache.lookalikes.pairs for cache in self._caches[:1]), [])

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
        is_first, self._recogniser = not self._recogniser, Recogniser(stages, cache.matcher)
        if self._live:
            self._live.post(partial(self._live.adopt, self._recogniser))
            cache.lookalikes.check(SECONDS_FOR_LOOKALIKES)
            if is_first and stages.settings.history.pictures:
                with suppress(Unavailable):
                    strangers = stored_strangers(self.history, stages.members)
                    self._live.post(partial(self._live.strangers.add, strangers))
        return self._recogniser

    def faces_of(self, person: Person | None) -> list[Vectors]:
        """Return the vectors of each of a person's own photos. The models must be loaded."""
        return self._caches[0].faces_of(person) if person else []

    def face(self, photo_id: int) -> Vectors:
        return self._caches[0].face(photo_id)

    def name_to_enroll(self, name: str | None, person_id: str | None) -> str:
        """An id never makes a new person, so one who has just been forgotten stays so."""
        if name is None or person_id is not None:
            return self.gallery.require(person_id=person_id).name
        return clean_name(name)

    def catch_up(self) -> bool:
        """Do a little of what no request asks for. Return whether there may be more."""
        if self.gallery.revision() != self._revision:
            log.warning("another program has changed %s; loading it again", self.gallery.path)
            self.load(self.recogniser.stages)
        self.apply_last_days()
        self.finish_erasing()
        for cache in self._caches:
            cache.lookalikes.check(SECONDS_FOR_LOOKALIKES)
        return any(cache.retry_one() for cache in self._caches)

    def apply_last_days(self) -> None:
        for person in {each for cache in self._caches for each in cache.expired_or_renewed()}:
            self.changed("edited", person)

    def changed(self, action: Action, person: Person) -> None:
        """Make a change to someone who is still in the gallery take hold."""
        self.spread(action, person, reloaded=[person])
        if action in ("enrolled", "edited"):
            self._claim_strangers(person)

    def merge(self, source: Person, target: Person, attributes: Attributes) -> Person:
        target = self.gallery.merge(source, target, attributes)
        self.spread("merged", source, reloaded=[target], into=target)
        self.finish_erasing()
        return target

    def forget(self, person: Person) -> str | None:
        """Take someone out at once. Return why their bytes cannot be erased yet, if so."""
        self.disown(person)
        try:
            self.gallery.forget(person.id)
        finally:
            self.spread("forgotten", person, reloaded=self.gallery.take_corrected())
        self.finish_erasing()
        return self.erasure_problem

    def finish_erasing(self) -> None:
        """Do what a crash or a full disk has left undone, in the gallery and then the history."""
        try:
            self.gallery.erase_forgotten()
            if corrected := self.gallery.take_corrected():
                for cache in self._caches:
                    cache.load(corrected)
            self._remove_from_history()
        except RecogndError as error:
            self.erasure_problem = str(error)
        else:
            self.erasure_problem = None

    def unerased(self) -> set[str]:
        """Return the ids of those who are forgotten, and whose visits may still be stored."""
        return self.gallery.unerased | {who for who, heir in self.gallery.removals() if not heir}

    def disown(self, person: Person) -> None:
        """Find what is kept of someone as a stranger, while their faces are still at hand."""
        self._claim_strangers(person)
        if self._live:
            self._live.ask(partial(self._live.disown, person))

    def spread(
        self,
        action: Action,
        person: Person,
        reloaded: Iterable[Person] = (),
        into: Person | None = None,
    ) -> None:
        """Tell the matchers and the cameras of a change that the gallery has taken."""
        for cache in self._caches:
            if action in ("forgotten", "merged"):
                cache.remove(person)
            cache.load(reloaded)
        if self._live:
            self._live.post(partial(self._live.gallery_changed, action, person, into))

    def _claim_strangers(self, person: Person) -> None:
        """Stop keeping a person as a stranger, and have those visits erased when they are."""
        if not (self._live and self._recogniser and len(self._live.strangers)):
            return
        faces = joined(self.faces_of(person))
        for visitor in self._live.ask(partial(self._live.claim_strangers, person, faces)):
            with suppress(Unavailable), self.history.file() as file:
                file.claim(visitor, person.id, name=False)

    def _remove_from_history(self) -> None:
        if removals := self.gallery.removals():
            if self._live and self._recogniser:
                self._live.ask(lambda: None)  # by then, every visit under the old id is recorded
            for person_id, merged_into in removals:
                self.history.remove(person_id, merged_into)
            self.gallery.clear_removals()
