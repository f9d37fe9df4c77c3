"""HEIF to PPM, in a process of its own: two damaged bytes in a file can crash its decoder."""

import importlib.util
import io
import subprocess
import sys

BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
TIMEOUT = 120
"""Seconds: only a bound on a decoder that hangs, so ample for the slowest board."""


def is_heif(start: bytes) -> bool:
    return start[4:8] == b"ftyp" and start[8:12] in BRANDS


def heif_to_ppm(content: bytes, max_pixels: int) -> bytes:
    """Return the upright picture, or only its header if it has too many pixels."""
    if importlib.util.find_spec("pillow_heif") is None:
        raise ModuleNotFoundError("HEIC photos need an extra: pip install 'recognd[heic]'")
    command = [sys.executable, "-P", __file__, str(max_pixels)]
    result = subprocess.run(command, input=content, capture_output=True, timeout=TIMEOUT)
    if result.returncode != 0:
        raise ValueError("the HEIF picture does not decode")
    return result.stdout


def _convert(max_pixels: int) -> None:
    import pillow_heif

    picture = pillow_heif.open_heif(io.BytesIO(sys.stdin.buffer.read()))
    width, height = picture.size
    if width * height > max_pixels:
        sys.stdout.buffer.write(b"P6 %d %d 255 " % (width, height))
    else:
        picture.to_pillow().convert("RGB").save(sys.stdout.buffer, "PPM")


if __name__ == "__main__":
    _convert(int(sys.argv[1]))
