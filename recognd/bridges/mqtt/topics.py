"""Where one device's messages go."""

import hashlib
import re

from recognd.protocol.errors import RecogndError
from recognd.protocol.events import Event
from recognd.settings import Mqtt

MAX_LENGTH = 64
HASH_MARK = "--"
VISIT, PICTURE = PICTURE_LEAVES = ("/visit", "/picture")
"""In the order of their removal. Home Assistant takes an empty picture for a new one, unless the
entity has already become unavailable for want of a visit."""


def slug(text: str) -> str:
    """Make text fit for a topic level or a Home Assistant id. Different texts stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:MAX_LENGTH]
    if plain == text and HASH_MARK not in text:
        return text
    return f"{plain}{HASH_MARK}{hashlib.sha256(text.encode()).hexdigest()[:12]}"


class Topics:
    def __init__(self, options: Mqtt, device: str) -> None:
        self._root = f"{_prefix('topic_prefix', options.topic_prefix)}/{slug(device)}"
        self._discovery = _prefix("discovery_prefix", options.discovery_prefix)
        self.node = slug(self._root)
        """Stands for this device, to the broker and to Home Assistant."""
        self.status = f"{self._root}/status"
        self.presence = f"{self._root}/presence"
        self.birth = f"{self._discovery}/status"
        self.retained = [f"{self._root}/cameras/+{leaf}" for leaf in ("/state", *PICTURE_LEAVES)]
        self.retained += [f"{self._root}/visitors/+{leaf}" for leaf in PICTURE_LEAVES]
        self.retained.append(self.config("+", "+"))
        """Filters for the retained messages that come and go with cameras and people."""

    def event(self, event: Event) -> str:
        return "/".join([self._root, "events", *map(slug, event.topic.split("/")[:-1])])

    def camera_state(self, camera: str) -> str:
        return f"{self.camera(camera)}/state"

    def last_identity(self, camera: str) -> str:
        return f"{self.camera(camera)}/last_identity"

    def camera(self, camera: str) -> str:
        return f"{self._root}/cameras/{slug(camera)}"

    def slot(self, number: int) -> str:
        return f"{self._root}/visitors/{number}"

    def config(self, component: str, entity: str) -> str:
        return f"{self._discovery}/{component}/{self.node}/{entity}/config"


def _prefix(key: str, text: str) -> str:
    prefix = text.rstrip("/")
    if not (re.fullmatch(r"[^$+#][^+#]{0,199}", prefix) and prefix.isprintable()):
        raise RecogndError(f"mqtt.{key}: use up to 200 characters, with no +, # or leading $")
    return prefix
