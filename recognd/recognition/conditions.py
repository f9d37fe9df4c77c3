"""The part of an extractor's vectors that tells of a face's conditions, and not of the person.

Two strangers in masks, or under one infrared lamp, look alike because they share that. A
calibration finds the directions in which vectors move when all faces are changed in the same way,
scaled by how little ordinary faces vary there. Conditions that it never saw move vectors along
these directions too, so one measure serves for all of them.
"""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from recognd.plugin import Floats

STORED = np.dtype("<f2")
ORDINARY = 1.0
"""An ordinary face's novelty, and so what it shares with itself."""


class ConditionSubspace(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Maps faces to coordinates whose squared length, their novelty, is about `ORDINARY`.

    The product of two faces' coordinates is what they share. With no axes, it notices nothing.
    """

    mean: bytes = b""
    axes: bytes = b""

    def __post_init__(self) -> None:
        if not (np.isfinite(self._mean).all() and np.isfinite(self._axes).all()):
            raise ValueError("mean and axes must be finite")

    @classmethod
    def of(cls, mean: Floats, axes: Floats) -> Self:
        """Take the (d + 1,) mean and the (d + 1, k) axes of `features`."""
        return cls(mean.astype(STORED).tobytes(), axes.astype(STORED).tobytes())

    def coordinates(self, vectors: Floats) -> Floats:
        """Map (n, d) vectors to (n, k)."""
        if not self.axes:
            return np.zeros((len(vectors), 1), np.float32)
        return np.asarray((features(vectors) - self._mean) @ self._axes)

    @cached_property
    def _mean(self) -> Floats:
        return np.frombuffer(self.mean, STORED).astype(np.float32)

    @cached_property
    def _axes(self) -> Floats:
        values = np.frombuffer(self.axes, STORED).astype(np.float32)
        return values.reshape(len(self._mean), -1) if self.axes else values


def features(vectors: Floats) -> Floats:
    """Split (n, d) vectors into direction and log length: a network's are short for odd faces."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.hstack([vectors / lengths, np.log(lengths)], dtype=np.float32)


def novelty(coordinates: Floats) -> Floats:
    return np.asarray(np.vecdot(coordinates, coordinates))


def shared(probes: Floats, templates: Floats) -> Floats:
    """Map (n, k) and (m, k) coordinates to (n, m). Conditions that differ earn no credit."""
    return np.asarray((probes @ templates.T).clip(min=0))
