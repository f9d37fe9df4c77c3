"""Secrets and signatures: the symmetric scheme of Standard Webhooks 1.0."""

import base64
import hmac
import secrets
from collections.abc import Sequence

from recognd.protocol.errors import RecogndError

PREFIX = "whsec_"
KEY_BYTES = range(24, 65)


def new_secret() -> str:
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def keys_in(text: str) -> list[bytes]:
    """Two secrets, apart by a space, let a receiver change from one to the other at its leisure."""
    try:
        words = [word.removeprefix(PREFIX).rstrip("=") for word in text.split()]
        keys = [base64.b64decode(word + "=" * (-len(word) % 4), validate=True) for word in words]
    except ValueError:
        keys = []
    if not keys or any(len(key) not in KEY_BYTES for key in keys):
        raise RecogndError(
            f"the secret must be {PREFIX} and then 24 to 64 bytes in Base64; "
            "`recognd webhooks --new-secret` makes one"
        )
    return keys


def signed_headers(keys: Sequence[bytes], message_id: str, now: int, body: bytes) -> dict[str, str]:
    content = f"{message_id}.{now}.".encode() + body
    digests = [base64.b64encode(hmac.digest(key, content, "sha256")).decode() for key in keys]
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(now),
        "webhook-signature": " ".join(f"v1,{digest}" for digest in digests),
    }
