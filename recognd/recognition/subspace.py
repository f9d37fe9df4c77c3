"""Directions in an extractor's vectors that tell of a face's circumstances, not of the person."""

from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from recognd.plugin import Floats

STORED = np.dtype("<f2")


class Subspace(msgspec.Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Maps faces to coordinates whose squared length is about 1 for an ordinary face.

    The product of two faces' coordinates is what they share. With no axes, it notices nothing.
    """

    mean: bytes = b""
    axes: bytes = b""
    is_polar: bool = True
    """Whether it takes `polar` vectors, as suits those that are compared by their cosine."""

    def __post_init__(self) -> None:
        if not (np.isfinite(self._mean).all() and np.isfinite(self._axes).all()):
            raise ValueError("mean and axes must be finite")

    @classmethod
    def of(cls, mean: Floats, axes: Floats, is_polar: bool = True) -> Self:
        """Take a (d,) mean and (d, k) axes."""
        return cls(mean.astype(STORED).tobytes(), axes.astype(STORED).tobytes(), is_polar)

    def coordinates(self, vectors: Floats) -> Floats:
        """Map (..., d) to (..., k)."""
        if not self.axes:
            return np.zeros((*vectors.shape[:-1], 1), np.float32)
        return np.asarray(
            ((polar(vectors) if self.is_polar else vectors) - self._mean) @ self._axes
        )

    @cached_property
    def _mean(self) -> Floats:
        return np.frombuffer(self.mean, STORED).astype(np.float32)

    @cached_property
    def _axes(self) -> Floats:
        values = np.frombuffer(self.axes, STORED).astype(np.float32)
        return values.reshape(len(self._mean), -1) if self.axes else values


def polar(vectors: Floats) -> Floats:
    """Split (..., d) vectors into direction and log length: a network's are short for odd faces."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.concatenate([vectors / lengths, np.log(lengths)], axis=-1, dtype=np.float32)
