"""The face of each camera's latest visitor, for notifications."""

import logging
import time

from recognd.client import Control, Identity, RecogndError
from recognd.protocol.visits import VisitorPhoto

log = logging.getLogger(__name__)

KEEP_SECONDS = 600.0
PATIENCE = 0.5
"""The event waits for its picture, so that a notification never shows the visitor before."""


class Pictures:
    def __init__(self, control: Control | None) -> None:
        """With no `control`, there never are any."""
        self._control = control
        self._latest: dict[str, tuple[bytes, float]] = {}

    def take(self, visit: Identity) -> None:
        self._latest.pop(visit.camera, None)
        if self._control:
            try:
                jpeg = self._control.ask(VisitorPhoto(visit.visit), PATIENCE).jpeg
                self._latest[visit.camera] = jpeg, time.monotonic() + KEEP_SECONDS
            except RecogndError as error:
                log.warning("no picture of a visitor at %s: %s", visit.camera, error)

    def clear(self) -> None:
        self._latest = {}

    def by_camera(self) -> dict[str, bytes]:
        now = time.monotonic()
        self._latest = {camera: kept for camera, kept in self._latest.items() if kept[1] > now}
        return {camera: jpeg for camera, (jpeg, _) in self._latest.items()}
