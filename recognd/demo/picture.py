"""The demo's annotated picture: the frame of each verdict, with its box."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from recognd.demo.clip import HEIGHT, WIDTH
from recognd.plugin import Image
from recognd.protocol.events import Sighting
from recognd.vision.samples import CREDIT

COLOURS = {"known": (110, 200, 60), "stranger": (60, 160, 245), "unsure": (190, 190, 190)}
FONT = cv2.FONT_HERSHEY_SIMPLEX
COLUMNS = 2


def annotated(frame: Image, faces: Sequence[Sighting]) -> Image:
    for face in faces:
        x, y, width, height = face.box
        colour, label = COLOURS[face.verdict], face.name or face.verdict
        (text_width, _), _ = cv2.getTextSize(label, FONT, 0.7, 2)
        cv2.rectangle(frame, (x, y), (x + width, y + height), colour, 2)
        cv2.rectangle(frame, (x - 1, y - 32), (x + text_width + 12, y), colour, cv2.FILLED)
        cv2.putText(frame, label, (x + 6, y - 9), FONT, 0.7, (20, 20, 20), 2, cv2.LINE_AA)
    return frame


def write_sheet(path: Path, frames: Sequence[Image]) -> None:
    tiles = [frame[HEIGHT // 6 : -HEIGHT // 4] for frame in frames]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    rows = [np.hstack(tiles[start : start + COLUMNS]) for start in range(0, len(tiles), COLUMNS)]
    footer = np.full((32, WIDTH * COLUMNS, 3), 24, np.uint8)
    cv2.putText(footer, CREDIT, (10, 21), FONT, 0.5, (200, 200, 200), 1, cv2.LINE_AA)
    path.write_bytes(cv2.imencode(".png", np.vstack([*rows, footer]))[1].tobytes())
