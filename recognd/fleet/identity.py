"""Telling a device from a copy of its disk, which has its name and its role too."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from recognd.settings import Settings

BOARD_SERIAL = Path("/sys/firmware/devicetree/base/serial-number")
INTERFACES = Path("/sys/class/net")


class Identity(NamedTuple):
    name: str
    fingerprint: str


def identity_of(settings: Settings) -> Identity:
    place = _hardware() + os.fsencode(settings.state_dir.resolve())
    return Identity(settings.device, hashlib.sha256(place).hexdigest()[:32])


def _hardware() -> bytes:
    """A container's own interface is no device, and its address changes with each start."""
    with suppress(OSError):
        return BOARD_SERIAL.read_bytes()
    for interface in sorted(INTERFACES.glob("e*")):
        with suppress(OSError):
            is_permanent = (interface / "addr_assign_type").read_bytes().strip() == b"0"
            if is_permanent and (interface / "device").exists():
                return (interface / "address").read_bytes()
    return b""
