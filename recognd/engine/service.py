"""Everything that users do to the gallery. The daemon and the offline commands both use this."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, assert_never

import numpy as np

from recognd.gallery import enrolment, templates
from recognd.gallery.enrolment import Candidate
from recognd.gallery.store import Damaged, Gallery, Photo
from recognd.host.loader import Plugins
from recognd.plugin import Image
from recognd.protocol import requests as protocol
from recognd.protocol.errors import RecogndError
from recognd.protocol.names import clean_name
from recognd.protocol.person import Person
from recognd.recognition.identify import identify
from recognd.recognition.matcher import Matcher
from recognd.recognition.stages import Stages, Vectors
from recognd.settings import Settings
from recognd.vision.portrait import Portrait

log = logging.getLogger(__name__)

Reply = dict[str, Any]


@dataclass(frozen=True)
class Recogniser:
    stages: Stages
    matcher: Matcher


class GalleryService:
    def __init__(
        self,
        settings: Settings,
        progress: templates.Progress = lambda done, total: None,
        on_change: Callable[[str, Person], None] = lambda action, person: None,
    ) -> None:
        """The caller must hold the gallery's lock. `on_change` is told after each commit."""
        self.gallery = _open(settings.gallery_file)
        self._settings, self._progress, self._on_change = settings, progress, on_change
        self._recogniser: Recogniser | None = None
        self._cache: templates.TemplateCache | None = None

    @property
    def recogniser(self) -> Recogniser:
        """Loaded on first use, since listing, renaming and forgetting need no models."""
        return self._recogniser or self.reconfigure(self._settings)

    def reconfigure(self, settings: Settings, plugins: Plugins | None = None) -> Recogniser:
        """Change to new settings. The old recogniser goes on matching until this returns."""
        stages = Stages(settings, plugins)
        self._cache = templates.TemplateCache(self.gallery, stages, self._progress)
        self._recogniser = Recogniser(stages, self._cache.matcher)
        return self._recogniser

    def catch_up(self) -> bool:
        """Make a few templates that a failing plugin has left unmade. Return whether it could."""
        return self._cache is not None and self._cache.retry_one()

    def handle(self, request: protocol.GalleryRequest) -> Reply:
        gallery = self.gallery
        match request:
            case protocol.People():
                return {
                    "people": [_about(person) | {"photos": n} for person, n in gallery.people()]
                }
            case protocol.Photos(name):
                rows = gallery.photos(gallery.require(name))
                keys = ("photo", "impostor", "added")
                return {"photos": [dict(zip(keys, row, strict=True)) for row in rows]}
            case protocol.Photo(photo):
                return {"jpeg": gallery.photo(photo)[1].jpeg}
            case protocol.Enroll():
                return self._enroll_pictures(request)
            case protocol.Restore():
                return self._restore(request)
            case protocol.Rename(old, new):
                return _about(self._changed("renamed", gallery.rename(gallery.require(old), new)))
            case protocol.Forget(name):
                return self._forget(gallery.require(name))
            case protocol.RemovePhoto(photo):
                return self._remove_photo(photo)
            case protocol.Identify(picture):
                return {"faces": self._identify(_pixels(picture))}
            case _:
                assert_never(request)

    def enroll_portraits(self, name: str, portraits: Sequence[Portrait], force: bool) -> Reply:
        """Enrol whichever of a visit's faces are good enough."""
        candidates, refusal = [], RecogndError("no usable face was seen in that visit")
        for portrait in portraits:
            try:
                candidates.append(enrolment.from_portrait(portrait, self.recogniser.stages))
            except RecogndError as reason:
                refusal = reason
        if not candidates:
            raise refusal
        return self._enroll(name, candidates, force)

    def reject_portraits(self, name: str, portraits: Sequence[Portrait]) -> Reply:
        """Keep a visit's faces as examples of who a person is not."""
        person, stages = self.gallery.require(name), self.recogniser.stages
        if not portraits:
            raise RecogndError("no usable face was seen in that visit")
        faces = [enrolment.from_portrait(portrait, stages, impostor=True) for portrait in portraits]
        own = {digest for digest, impostor in self.gallery.digests(person).items() if not impostor}
        if own <= {face.photo.digest for face in faces}:
            raise RecogndError(
                f"{person.name} is enrolled from that visit alone; forget them instead"
            )
        return self._store("corrected", person.name, faces)

    def _enroll_pictures(self, request: protocol.Enroll) -> Reply:
        name, recogniser = clean_name(request.name), self.recogniser
        pictures = [_pixels(picture) for picture in request.pictures]
        faces = enrolment.from_pictures(
            pictures, recogniser.stages, recogniser.matcher, request.face
        )
        return self._enroll(name, faces, request.force)

    def _enroll(self, name: str, candidates: Sequence[Candidate], force: bool) -> Reply:
        person = self.gallery.find(name)
        new = [each for each in candidates if not self._is_enrolled(each.photo, person)]
        if new and not force:
            self._refuse_lookalike(enrolment.pooled(new), person)
        return self._store("enrolled", name, candidates)

    def _is_enrolled(self, photo: Photo, person: Person | None) -> bool:
        """Raise if the photo is someone else's."""
        owner = self.gallery.owner_of(photo.digest)
        if owner and owner != person:
            raise RecogndError(f"this picture is already enrolled as {owner.name}")
        return bool(owner)

    def _refuse_lookalike(self, vectors: Vectors, person: Person | None) -> None:
        stages, matcher = self.recogniser.stages, self.recogniser.matcher
        if stages.members and not vectors:
            raise RecogndError(
                f"every extractor ({', '.join(stages.members)}) failed on this face, so it cannot "
                "be checked against the others; use --force to enrol it anyway"
            )
        lookalike = matcher.match(vectors).person
        if lookalike and lookalike != person:
            raise RecogndError(f"this looks like {lookalike.name}; if it is not, use --force")

    def _restore(self, request: protocol.Restore) -> Reply:
        """Add what is missing. What has been decided here, such as a new name, stands."""
        person = self.gallery.with_id(request.person) or self.gallery.find(request.name)
        present = self.gallery.digests(person) if person else {}
        photos = [
            Photo(each.digest, each.jpeg, each.geometry, each.impostor)
            for each in request.photos
            if each.digest not in present
        ]
        own = [photo for photo in photos if not photo.impostor]
        if not (person or own):
            raise RecogndError("a new person needs a photo of their own")
        for photo in own:
            self._is_enrolled(photo, person)
        candidates = [enrolment.from_stored(photo, self.recogniser.stages) for photo in photos]
        name = person.name if person else request.name
        return self._store("enrolled", name, candidates, request.person)

    def _store(
        self, action: str, name: str, candidates: Sequence[Candidate], new_id: str | None = None
    ) -> Reply:
        stages = self.recogniser.stages
        photos = [(each.photo, templates.stored_form(each.vectors, stages)) for each in candidates]
        person, added = self.gallery.add(name, photos, new_id)
        if added:
            self._changed(action, person)
        return _about(person) | {"added": added}

    def _forget(self, person: Person) -> Reply:
        others = self.gallery.remove_person(person)
        if self._cache:
            self._cache.remove(person)
            self._cache.load(others)
        self._on_change("forgotten", person)
        _scrub(self.gallery)
        return _about(person)

    def _remove_photo(self, photo_id: int) -> Reply:
        person, photo = self.gallery.photo(photo_id)
        own = [row for row in self.gallery.photos(person) if not row[1]]
        if len(own) == 1 and not photo.impostor:
            raise RecogndError(f"that is the only photo of {person.name}; forget them instead")
        self.gallery.remove_photo(photo_id)
        self._changed("corrected", person)
        _scrub(self.gallery)
        return _about(person)

    def _identify(self, image: Image) -> list[Reply]:
        recogniser = self.recogniser
        return [
            {
                "box": [round(value) for value in face.detection.box],
                "verdict": str(match.verdict),
                "name": match.person.name if match.person else None,
                "score": round(match.score, 2),
                "skipped": str(flaw) if flaw else None,
            }
            for face, flaw, match in identify(recogniser.stages, recogniser.matcher, image)
        ]

    def _changed(self, action: str, person: Person) -> Person:
        if self._cache:
            self._cache.load([person])
        self._on_change(action, person)
        return person


def _open(path: Path) -> Gallery:
    """Check the whole file before anything is written to it."""
    try:
        gallery = Gallery(path)
        gallery.check()
    except Damaged as error:
        raise RecogndError(
            f"{error}; move it away, then import a backup, or the file itself with --salvage"
        ) from None
    try:
        _scrub(gallery)  # in case a crash or a full disk got in the way last time
    except RecogndError as error:
        log.warning("%s", error)
    return gallery


def _scrub(gallery: Gallery) -> None:
    try:
        gallery.scrub()
    except RecogndError as error:
        raise RecogndError(
            f"removed, but traces may stay in the file until it can be rewritten: {error}"
        ) from None


def _about(person: Person) -> Reply:
    return {"name": person.name, "person": person.id}


def _pixels(picture: protocol.Picture) -> Image:
    return np.frombuffer(picture.bgr, np.uint8).reshape(picture.height, picture.width, 3)
