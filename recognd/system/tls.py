"""Whom a TLS client trusts."""

import ssl
from pathlib import Path

from recognd.protocol.errors import RecogndError


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    """Return a context that verifies servers by that file, or else by the system's authorities."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        reason = "not a PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise RecogndError(f"ca_file: {ca_file}: {reason}") from None
    if ca_file:
        # Python 3.13 turns this on, and it refuses an authority made with no keyUsage extension.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
