"""The engine: it keeps the models, the cameras and the history in step with the journal."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from recognd.engine.live import Live
from recognd.engine.recogniser import Recogniser
from recognd.engine.recording import stored_strangers
from recognd.gallery import erasure, journal
from recognd.gallery.enrolment import Candidate
from recognd.gallery.store import open_gallery
from recognd.gallery.strays import alike
from recognd.gallery.templates import Progress, TemplateCache
from recognd.history.keeper import Keeper
from recognd.protocol.audit import RECOGND, Actor
from recognd.protocol.errors import NotRunning, RecogndError, Unavailable
from recognd.protocol.events import Action, GalleryChange
from recognd.protocol.fleet import FleetStatus
from recognd.protocol.person import Person
from recognd.protocol.steps import Step, actions_of
from recognd.recognition.evidence import joined
from recognd.recognition.stages import Stages, Vectors
from recognd.settings import Settings

log = logging.getLogger(__name__)

SECONDS_FOR_LOOKALIKES = 0.05
"""At the start, and then each time that the engine is idle."""
SECONDS_BETWEEN_EXPIRIES = 600.0
SECONDS_TO_HOLD_FACES = 3600.0
NEW_FACES = ("enrolled", "merged")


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
        """Why someone who is forgotten is still stored. Any thread may read it."""
        self.held_faces: dict[str, tuple[float, list[list[Candidate]]]] = {}
        """Those that wait for a roster, with the time since when."""
        self.restoring = False
        """Whether a backup waits to replace the state, for which the daemon must start again."""
        self._followed, self._next_expiry = self._latest_change(), 0.0
        self.gallery.before_closing = self._claim_strangers
        self.follow()

    @property
    def lookalikes(self) -> list[tuple[Person, Person]]:
        """Any thread may ask."""
        return next((cache.lookalikes.pairs for cache in self._caches[:1]), [])

    @property
    def is_live(self) -> bool:
        return self._live is not None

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
        self.held_faces.clear()  # whose vectors are the old models'
        is_first, self._recogniser = (
            not self._recogniser,
            Recogniser(stages, cache.matcher, cache.guests),
        )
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

    def visitors_like(self, person: Person) -> list[str]:
        """Return the ids that someone has as a returning stranger."""
        if not (self._live and self._recogniser and len(self._live.strangers)):
            return []
        return self._live.ask(partial(self._live.strangers.like, joined(self.faces_of(person))))

    def catch_up(self) -> bool:
        """Do a little of what no request asks for. Return whether there may be more."""
        if self.gallery.revision() != self._revision:
            log.warning("another program has changed %s; loading it again", self.gallery.path)
            self._followed = self._latest_change()
            self.load(self.recogniser.stages)
        self.apply_last_days()
        too_old = time.monotonic() - SECONDS_TO_HOLD_FACES
        self.held_faces = {key: held for key, held in self.held_faces.items() if held[0] > too_old}
        if self.gallery.clock.is_settled and time.monotonic() >= self._next_expiry:
            self._next_expiry = time.monotonic() + SECONDS_BETWEEN_EXPIRIES
            self.expire(time.time())
        self.follow()
        for cache in self._caches:
            cache.lookalikes.check(SECONDS_FOR_LOOKALIKES)
        return any(cache.retry_one() for cache in self._caches)

    def apply_last_days(self) -> None:
        people = {each.id for cache in self._caches for each in cache.expired_or_renewed()}
        self._spread(people, [_event("edited", each) for each in people])

    def expire(self, now: float) -> None:
        with self.gallery.change() as database:
            removed = erasure.expire(database, now, self.settings.audit.days)
        self.forget({each: RECOGND for person in removed for each in self.gallery.ids_of(person)})

    def follow(self) -> None:
        """Make the journal's new entries take hold, and do what a crash or a full disk has left."""
        problem = self._attempt(self.gallery.erase_forgotten)
        with self.gallery.reading() as database:
            entries = list(journal.entries(database, "change > ? ORDER BY change", self._followed))
        self._followed = entries[-1].change if entries else self._followed
        steps = [step for entry in entries for step in entry.steps.items()]
        events = [event for person_id, step in steps for event in self._events(person_id, step)]
        self._spread({person_id for person_id, _ in steps}, events)
        problem = self._attempt(self._update_history) or problem
        self.erasure_problem = problem if problem and self.unerased() else None

    def forget(self, forgetters: Mapping[str, Actor]) -> None:
        """Take people out at once, by id, with whatever shows them under no name or another's."""
        if not forgetters:
            return
        self.held_faces.clear()
        people = list(filter(None, map(self.gallery.stored, forgetters)))
        for person in people:
            labels = self.history.claim(self.visitors_like(person), person.id)
            with suppress(Unavailable):
                self.history.relabel({visit: label for visit, (_, label) in labels.items()})
        if self._live:
            self._live.ask(partial(self._live.disown, forgetters))
        heirs = {heir.id for each in forgetters if (heir := self.gallery.heir(each))}
        try:
            self.gallery.forget(forgetters, self._likenesses(people))
        finally:
            self._spread({*forgetters, *heirs}, [_event("forgotten", each) for each in forgetters])
        self.follow()

    def unerased(self) -> set[str]:
        """Return the ids of those who are forgotten, and whose visits may still be stored."""
        return self.gallery.unerased | {*self.gallery.history_backlog()[1]}

    def _likenesses(self, people: list[Person]) -> list[int]:
        """Return the photos of these people that are others' rejections, or are kept for undo."""
        own = {photo for person in people for photo, _, _ in self.gallery.photos(person)}
        if not (unclaimed := [each for each in self.gallery.unclaimed_photos() if each not in own]):
            return []
        try:
            cache = next(iter(self._caches), None) or TemplateCache(
                self.gallery, Stages(self.settings)
            )
        except RecogndError as error:
            log.warning("other people's rejections are searched only for exact copies: %s", error)
            return []
        matcher, faces = cache.matcher, {photo: cache.face(photo) for photo in unclaimed}
        theirs = [joined(cache.faces_of(person)) for person in people]
        return [photo for each in theirs for photo in alike(faces, each, matcher)]

    def _claim_strangers(self, draft: journal.Draft) -> None:
        """Have the visits that someone made as a stranger go when they are forgotten."""
        for person_id, step in list(draft.entry.steps.items()):
            is_new = "enrolled" in actions_of(step) and draft.entry.undoes is None
            if is_new and (person := self.gallery.heir(person_id)):
                claims = self.history.claim(self.visitors_like(person), person.id)
                for visit, labels in claims.items():
                    if not draft.has_relabelled(visit):
                        draft.relabel(person.id, visit, *labels)

    def _events(self, person_id: str, step: Step) -> Iterator[GalleryChange]:
        """What happens to someone who has been merged is told of their heir."""
        heir = self.gallery.heir(person_id)
        for action in actions_of(step):
            if action == "merged":
                yield _event(action, person_id, step["merged_into"][1])
            elif heir:
                yield _event("corrected" if action == "forgotten" else action, heir.id)
            elif action == "forgotten":
                yield _event(action, person_id)

    def _spread(self, people: Iterable[str], events: list[GalleryChange]) -> None:
        heirs = {person_id: self.gallery.heir(person_id) for person_id in people}
        for cache in self._caches if heirs else ():
            for person_id, heir in heirs.items():
                if not heir or heir.id != person_id:
                    cache.remove(person_id)
            is_urgent = cache.lookalikes.pairs or any(e.action in NEW_FACES for e in events)
            cache.load({*filter(None, heirs.values())})
            if is_urgent:
                cache.lookalikes.check(0)
        if self._live and heirs:
            self._live.post(partial(self._live.gallery_changed, events))

    def _update_history(self) -> None:
        labels, removals = self.gallery.history_backlog()
        if not (labels or removals or self.gallery.unerased):
            return
        live = self._live if self._recogniser else None
        if live:
            live.ask(lambda: None)  # by then, every visit under an old name is recorded
        if labels:
            self.history.relabel(labels)
        with self.gallery.reading() as database:
            remove = partial(self.history.remove, fleet_knows=not journal.is_read_only(database))
        erased = {visit for person in self.unerased() for visit in remove(person)}
        if live:
            visitors = {visit: label.visitor for visit, label in labels.items()}
            live.post(partial(live.strangers.follow, visitors, erased))
        if labels or removals:
            self.gallery.clear_history_backlog()

    def _latest_change(self) -> int:
        with self.gallery.reading() as database:
            return int(
                database.execute("SELECT coalesce(max(change), 0) FROM journal").fetchone()[0]
            )

    @staticmethod
    def _attempt(job: Callable[[], None]) -> str | None:
        try:
            job()
        except RecogndError as error:
            return str(error)
        return None


def _event(action: Action, person: str, into: str | None = None) -> GalleryChange:
    return GalleryChange(time=time.monotonic(), action=action, person=person, into=into)
