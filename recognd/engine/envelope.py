"""Filling in the fields that every event carries."""

import secrets
import time
from collections import Counter
from dataclasses import replace

from recognd.protocol.events import Event


class Envelope:
    def __init__(self, device: str) -> None:
        self.device = device
        self.boot = secrets.token_hex(8)
        self._sent: Counter[str] = Counter()

    def wrap(self, event: Event, when: float) -> Event:
        self._sent[event.topic] += 1
        seq, sent = self._sent[event.topic], round(time.time(), 3)
        return replace(
            event, time=round(when, 3), sent=sent, device=self.device, boot=self.boot, seq=seq
        )


def unix_time(monotonic: float) -> float:
    return round(monotonic + time.time() - time.monotonic(), 3)
