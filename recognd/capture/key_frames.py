"""How often a video's key frames come and what they cost, which says what dozing would bring."""

CHECK_GAP = 0.4
"""Seconds between the key frames looked at while dozing. In MJPEG every frame is one."""


class KeyFrames:
    def __init__(self) -> None:
        self.interval: float | None = None
        """Seconds between the latest two."""
        self._latest: float | None = None
        self._since_latest = self._between = 0
        self._seconds = {True: 0.0, False: 0.0}
        self._decoded = {True: 0, False: 0}

    def arrived(self, is_key: bool, time: float) -> None:
        if not is_key:
            self._since_latest += 1
            return
        if self._latest is not None and time > self._latest:
            self.interval, self._between = time - self._latest, self._since_latest
        self._latest, self._since_latest = time, 0

    def decoded(self, is_key: bool, seconds: float) -> None:
        self._seconds[is_key] += seconds
        self._decoded[is_key] += 1

    @property
    def dozing_cost(self) -> float | None:
        """The part of the decoding time that is left while dozing."""
        if self.interval is None or not self._seconds[True]:
            return None
        key, other = (self._seconds[kind] / max(self._decoded[kind], 1) for kind in (True, False))
        return key / (key + other * self._between) * min(self.interval / CHECK_GAP, 1)
