"""Time zones, as requests name them."""

from datetime import tzinfo
from zoneinfo import ZoneInfo

from recognd.protocol.errors import Code, RecogndError


def zone_called(name: str | None) -> tzinfo | None:
    """None stands for the device's own."""
    try:
        return ZoneInfo(name) if name else None
    except (LookupError, ValueError, OSError):
        raise RecogndError(f"no time zone is called {name!r}", Code.BAD_REQUEST) from None
