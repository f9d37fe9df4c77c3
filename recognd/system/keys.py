"""CURVE keys, written in Z85. A secret key's file holds that key and nothing else."""

import stat
import struct
from pathlib import Path

import zmq
from zmq.utils import z85

from recognd.protocol.errors import RecogndError
from recognd.system.files import private_file

KEY_LENGTH = 40


def is_key(text: str) -> bool:
    try:
        return len(text) == KEY_LENGTH and bool(z85.decode(text))
    except (KeyError, ValueError, struct.error):
        return False


def create_secret_key(path: Path) -> None:
    private_file(path).write_bytes(zmq.curve_keypair()[1] + b"\n")


def read_secret_key(path: Path) -> bytes:
    with path.open(encoding="ascii", errors="replace") as file:
        key = file.read(2 * KEY_LENGTH).strip()
    if not is_key(key):
        raise RecogndError(f"{path} does not hold a key made by `recognd keys`")
    if path.stat().st_mode & stat.S_IRWXO:
        raise RecogndError(f"{path} is open to every account; run chmod o= on it")
    return key.encode()
