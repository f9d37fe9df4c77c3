"""Clips in the codecs and layouts that cameras use."""

import subprocess

from recognd.demo.clip import HEIGHT, WIDTH
from tests.support import program

H264 = "-c:v libx264 -preset ultrafast -pix_fmt yuv420p"


def encode(path, frames, options=H264, rate=15):
    raw = f"-v error -y -f rawvideo -pix_fmt bgr24 -s {WIDTH}x{HEIGHT} -r {rate} -i -"
    command = [program("ffmpeg"), *raw.split(), *options.split(), path]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        for frame in frames:
            encoder.stdin.write(frame.tobytes())
    assert encoder.returncode == 0
    return path
