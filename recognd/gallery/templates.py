"""Templates as a cache of the photos: making the missing ones, and loading them to match with."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing

import numpy as np

from recognd.gallery.lookalikes import Lookalikes
from recognd.gallery.store import Gallery, Photo, Template, Templates
from recognd.plugin import Extractor, Image
from recognd.protocol.errors import PluginFault, RecogndError
from recognd.protocol.person import Person
from recognd.recognition.lookalikes import Roll
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Stages, Vectors
from recognd.vision.portrait import Portrait

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
"""Told how many of how many photos are done."""

PHOTOS_PER_COMMIT = 50
VECTOR = np.dtype("<f4")


class TemplateCache:
    """Keeps a matcher in step with a gallery, making whatever templates these stages lack."""

    def __init__(self, gallery: Gallery, stages: Stages) -> None:
        require_networks(gallery, stages)
        self.matcher = Roll(stages.members, stages.settings.recognition.false_accept_rate)
        self.guests = Matcher(stages.members, stages.settings.recognition.false_accept_rate)
        """Those whose last day has passed. It tells whose a face is, and never gives a name."""
        self.lookalikes = Lookalikes(self.matcher, self.faces_of)
        self._expired = gallery.expired()
        # By id, the people with a photo on which a plugin has failed; the last one tried is last.
        self._incomplete: dict[str, Person] = {}
        self._gallery, self._stages = gallery, stages
        self._unsaved: dict[int, Templates] = {}
        self._waiting = {person.id: person for person in gallery.everyone()}

    def fill(self) -> Iterator[tuple[int, int]]:
        """Load everyone, yielding the progress at each photo. People may change at any yield."""
        lacking = {
            photo_id
            for name, member in self._stages.members.items()
            for photo_id in self._gallery.photos_lacking(name, member.fingerprint)
        }
        total = len(lacking)
        for person in list(self._waiting.values()):
            faces = []
            for photo_id, impostor, _ in self._gallery.photos(person):
                if person.id in self._waiting:  # or `load` or `remove` has had the last word
                    faces.append((impostor, self.face(photo_id)))
                lacking.discard(photo_id)
                yield total - len(lacking), total
            if person.id in self._waiting:
                self._put(person, faces)
        self._save()

    def load(self, people: Iterable[Person]) -> None:
        """Give the matcher these people as the gallery has them now."""
        expired = self._gallery.expired()
        for person in people:
            self._expired.discard(person.id)
            self._expired |= expired & {person.id}
            photos = self._gallery.photos(person)
            self._put(person, [(impostor, self.face(photo)) for photo, impostor, _ in photos])
        self._save()

    def remove(self, person_id: str) -> None:
        self.matcher.remove(person_id)
        self.guests.remove(person_id)
        self.lookalikes.drop(person_id)
        self._waiting.pop(person_id, None)
        self._incomplete.pop(person_id, None)

    def expired_or_renewed(self) -> list[Person]:
        """Return those whom the date has put in or out since they were loaded."""
        changed = self._expired ^ self._gallery.expired()
        return list(filter(None, map(self._gallery.with_id, changed)))

    def retry_one(self) -> bool:
        """Try again for one person's missing templates, and return whether they were made."""
        person = next(iter(self._incomplete.values()), None)
        if person is None:
            return False
        self.load([person])
        return person.id not in self._incomplete

    def faces_of(self, person: Person) -> list[Vectors]:
        photos = self._gallery.photos(person)
        return [self.face(photo) for photo, impostor, _ in photos if not impostor]

    def _put(self, person: Person, faces: list[tuple[bool, Vectors]]) -> None:
        own = [face for impostor, face in faces if not impostor]
        if not own:  # or nobody could be shown to be a stranger
            return self.remove(person.id)
        impostors = [face for impostor, face in faces if impostor]
        vectors = {}
        for name in self._stages.members:
            rows = [photo[name] for photo in own if name in photo]
            # An extractor that cannot see an impostor would give them this name again.
            if rows and all(name in impostor for impostor in impostors):
                vectors[name] = np.concatenate(rows)
        if person.id in self._expired:
            self.remove(person.id)
            return self.guests.put(person, vectors, impostors)
        self.guests.remove(person.id)
        self.matcher.put(person, vectors, impostors)
        self.lookalikes.note(person)
        self._waiting.pop(person.id, None)
        self._incomplete.pop(person.id, None)
        if any(len(photo) < len(self._stages.members) for photo in (*own, *impostors)):
            self._incomplete[person.id] = person

    def face(self, photo_id: int) -> Vectors:
        members = self._stages.members
        templates = {**self._gallery.templates(photo_id), **self._unsaved.get(photo_id, {})}
        vectors = {
            name: np.frombuffer(template.vector, VECTOR)[None]
            for name, template in templates.items()
            if name in members and template.fingerprint == members[name].fingerprint
        }
        if missing := [name for name in members if name not in vectors]:
            vectors |= self._make(photo_id, missing)
        return vectors

    def _make(self, photo_id: int, names: list[str]) -> Vectors:
        try:
            face = aligned(self._gallery.photo(photo_id), self._stages)
        except PluginFault:  # the guard has logged it
            return {}
        except RecogndError as error:
            log.warning("photo %d is not in use: %s", photo_id, error)
            return {}
        vectors = self._stages.extract([face], names)
        self._unsaved[photo_id] = stored_form(vectors, self._stages)
        # If a change is rolled back, its photos' ids are given out again.
        if len(self._unsaved) >= PHOTOS_PER_COMMIT or self._gallery.is_changing:
            self._save()
        return vectors

    def _save(self) -> None:
        """Recognition goes on from memory if the templates cannot be stored."""
        made, self._unsaved = self._unsaved, {}
        if made and self._gallery.writable:
            try:
                self._gallery.add_templates(made)
            except RecogndError as error:
                log.warning("templates will have to be made again: %s", error)


def require_networks(gallery: Gallery, stages: Stages) -> None:
    """Refuse to go on without a downloaded extractor that the gallery has been used with."""
    for name, offer in stages.plugins.of(Extractor).items():
        is_lost = name in stages.unused and name not in stages.extractors
        if is_lost and offer.factory.downloads and gallery.has_templates(name):
            raise RecogndError(
                f"the extractor {name} was in use, and now {stages.unused[name]}. To do without "
                f"it, set extractors = {json.dumps(list(stages.members))} under [recognition]"
            )


def build_matcher(gallery: Gallery, stages: Stages, progress: Progress) -> Matcher:
    cache = TemplateCache(gallery, stages)
    for step in cache.fill():
        progress(*step)
    return cache.matcher


def read_matcher(stages: Stages, progress: Progress) -> Matcher:
    """Load everyone without the gallery's lock, and so without changing or creating the file."""
    path = stages.settings.gallery_file
    if not path.exists():
        return Matcher(stages.members, stages.settings.recognition.false_accept_rate)
    with closing(Gallery(path, writable=False)) as gallery:
        gallery.check()
        return build_matcher(gallery, stages, progress)


def read_lookalikes(stages: Stages, seconds: float) -> list[tuple[Person, Person]]:
    """Look for so long for people with the same face, without changing the file."""
    with closing(Gallery(stages.settings.gallery_file, writable=False)) as gallery:
        cache = TemplateCache(gallery, stages)
        for _ in cache.fill():
            pass
        cache.lookalikes.check(seconds)
        return cache.lookalikes.pairs


def aligned(photo: Photo, stages: Stages) -> Image:
    """Return a stored photo's face. Enrolment takes this path too, so a rebuild changes nothing."""
    return Portrait.decode(photo.jpeg, photo.geometry).face(stages.finder).pixels


def stored_form(vectors: Vectors, stages: Stages) -> Templates:
    """Put one face's vectors as the gallery keeps them."""
    return {
        name: Template(stages.members[name].fingerprint, vector.astype(VECTOR).tobytes())
        for name, vector in vectors.items()
    }
