"""What the daemon does for each control request."""

import importlib
import logging
from functools import partial
from pathlib import Path

from recognd.capture.camera import source_opener
from recognd.capture.pictures import frame_picture
from recognd.daemon.control import Job, Reply
from recognd.daemon.core import Core
from recognd.daemon.mailbox import Mailbox
from recognd.daemon.status import status_of
from recognd.engine.service import GalleryService
from recognd.host.loader import load_plugins
from recognd.protocol import requests as protocol
from recognd.protocol.errors import RecogndError
from recognd.protocol.person import Person
from recognd.recognition.visit import Visit
from recognd.settings.file import load_settings
from recognd.system.native import release_free_memory
from recognd.vision.portrait import Portrait

log = logging.getLogger(__name__)

FIXED_AT_START = ("state_dir", "runtime_dir", "device", "network", "metrics")


class Requests:
    def __init__(
        self, core: Core, service: GalleryService, mailbox: Mailbox, config: Path | None
    ) -> None:
        self._core, self._service, self._mailbox, self._config = core, service, mailbox, config

    def __call__(self, request: protocol.GalleryRequest | protocol.LiveRequest) -> Reply | Job:
        core = self._core
        match request:
            case protocol.Status():
                return status_of(core)
            case protocol.Reload():
                return self.reload
            case protocol.Snapshot(camera):
                return {"picture": frame_picture(core.station(camera).frame)}
            case protocol.Preview(camera, width):
                return core.station(camera).preview(width)
            case protocol.Visitors():
                return {"visitors": core.visitors.describe(core.present)}
            case protocol.VisitorPhoto(visit_id):
                return {"jpeg": _portraits(self._visit(visit_id))[0].encode()[0]}
            case protocol.EnrollVisit(visit_id, name, force):
                return partial(self._enroll_visit, self._visit(visit_id), name, force)
            case protocol.RejectVisit(visit_id, wrong_name):
                return partial(self._reject_visit, self._visit(visit_id), wrong_name)
            case _:
                return partial(self._service.handle, request)

    def catch_up(self) -> bool:
        return self._service.catch_up()

    def reload(self) -> Reply:
        """Runs on the worker thread. Nothing changes unless all of the new settings work."""
        try:
            old, new = self._service.recogniser.stages.settings, load_settings(self._config)
            for key in FIXED_AT_START:
                if getattr(old, key) != getattr(new, key):
                    raise RecogndError(f"a change to {key} needs a restart")
            importlib.invalidate_caches()  # so that a plugin installed since the start is found
            plugins = load_plugins()
            for camera in new.cameras:
                source_opener(new, plugins, camera)
            recogniser = self._service.reconfigure(new, plugins)
        except RecogndError as error:
            log.error("keeping the old settings: %s", error)
            raise
        self._mailbox.post(partial(self._core.adopt, recogniser))
        self._mailbox.post(release_free_memory)
        stages = recogniser.stages
        return {"detector": stages.detector.name, "extractors": list(stages.members)}

    def _visit(self, visit_id: str) -> Visit:
        return self._core.visitors.find(visit_id, self._core.present)

    def _enroll_visit(self, visit: Visit, name: str, force: bool) -> Reply:
        reply = self._service.enroll_portraits(name, _portraits(visit), force)
        person = Person(reply["person"], reply["name"])
        self._mailbox.post(partial(self._core.visitors.correct, visit, person))
        return reply

    def _reject_visit(self, visit: Visit, name: str | None) -> Reply:
        named = visit.match.person
        name = name or (named.name if named else None)
        if name is None:
            raise RecogndError("that visit was given no name; say whom it is not")
        reply = self._service.reject_portraits(name, _portraits(visit))
        if named and named.id == reply["person"]:
            self._mailbox.post(partial(self._core.visitors.correct, visit, None))
        return reply


def _portraits(visit: Visit) -> list[Portrait]:
    return [portrait for _, portrait in visit.portraits]
