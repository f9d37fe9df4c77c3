"""The fields that every event carries."""

import secrets
from collections import Counter
from typing import Any

from recognd.protocol import wire


class Envelope:
    def __init__(self, device: str) -> None:
        self.device = device
        self.boot = secrets.token_hex(8)
        self._sent: Counter[str] = Counter()

    def wrap(self, event: dict[str, Any]) -> dict[str, Any]:
        topic = wire.topic_of(event)
        self._sent[topic] += 1
        header = {"device": self.device, "boot": self.boot, "seq": self._sent[topic]}
        return {"v": wire.VERSION, **event, **header}
