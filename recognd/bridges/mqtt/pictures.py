"""Visitors' faces, for notifications.

A phone fetches its picture some time after the event, when the camera's latest may be another's.
So each visit's face also has a slot to itself.
"""

import logging
import math
import time
from typing import NamedTuple

from recognd.client import Control, Identity, RecogndError
from recognd.protocol.visits import VisitorPhoto

log = logging.getLogger(__name__)

KEEP_SECONDS = 600.0
PATIENCE = 0.5
"""The event waits for its picture, so that a notification never shows the visitor before."""
SLOTS = range(1, 11)
HOLD_SECONDS = 30.0
"""No other visit gets a slot this soon: better a notification with no face than a wrong one."""


class Picture(NamedTuple):
    visit: str
    jpeg: bytes
    taken: float


class Pictures:
    def __init__(self, control: Control | None) -> None:
        """With no `control`, there never are any."""
        self._control = control
        self.by_camera: dict[str, Picture] = {}
        self.by_slot: dict[int, Picture] = {}
        self._filled_at = dict.fromkeys(SLOTS, -math.inf)

    def take(self, visit: Identity) -> None:
        self.by_camera.pop(visit.camera, None)
        if not self._control:
            return
        try:
            jpeg = self._control.ask(VisitorPhoto(visit.visit), PATIENCE).jpeg
        except RecogndError as error:
            return log.warning("no picture of a visitor at %s: %s", visit.camera, error)
        picture = self.by_camera[visit.camera] = Picture(visit.visit, jpeg, time.monotonic())
        if slot := self._slot_for(picture):
            self.by_slot[slot], self._filled_at[slot] = picture, picture.taken
        else:
            log.warning("too many visitors at once: one at %s gets no picture", visit.camera)

    def clear(self) -> None:
        self.by_camera, self.by_slot = {}, {}

    def expire(self) -> None:
        oldest = time.monotonic() - KEEP_SECONDS
        self.by_camera = {key: kept for key, kept in self.by_camera.items() if kept.taken > oldest}
        self.by_slot = {key: kept for key, kept in self.by_slot.items() if kept.taken > oldest}

    def _slot_for(self, picture: Picture) -> int | None:
        for slot, kept in self.by_slot.items():
            if kept.visit == picture.visit:
                return slot
        slot = min(SLOTS, key=self._filled_at.__getitem__)
        return slot if picture.taken - self._filled_at[slot] >= HOLD_SECONDS else None
