"""What other programs import. Loading it needs only pyzmq and msgspec."""

from recognd.client.control import Control
from recognd.client.stream import Event, Gap, Silence
from recognd.client.subscriber import AsyncSubscriber, Keys, Subscriber, who_is_present
from recognd.protocol.errors import Code, NotRunning, RecogndError
from recognd.protocol.events import (
    CameraChange,
    Departure,
    GalleryChange,
    Heartbeat,
    Identity,
    Presence,
)

__all__ = [
    "AsyncSubscriber",
    "CameraChange",
    "Code",
    "Control",
    "Departure",
    "Event",
    "GalleryChange",
    "Gap",
    "Heartbeat",
    "Identity",
    "Keys",
    "NotRunning",
    "Presence",
    "RecogndError",
    "Silence",
    "Subscriber",
    "who_is_present",
]
