"""recognd: a face recognition daemon for edge devices.

Subscribers import `recognd.client`, and plugins `recognd.plugin`. The rest is internal.
"""

from recognd.protocol.errors import NotRunning, RecogndError

__all__ = ["NotRunning", "RecogndError"]
