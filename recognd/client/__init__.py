"""What other programs import. Loading it needs only pyzmq and msgpack."""

from recognd.client.control import Control
from recognd.client.events import (
    CameraChange,
    Departure,
    Event,
    GalleryChange,
    Gap,
    Heartbeat,
    Identity,
    Presence,
    Silence,
)
from recognd.client.subscriber import AsyncSubscriber, Keys, Subscriber, who_is_present
from recognd.protocol.errors import NotRunning, RecogndError

__all__ = [
    "AsyncSubscriber",
    "CameraChange",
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
