"""Which extractor, exactly, something was fitted to; and the training that is kept for one."""

import hashlib
import zipfile
from pathlib import Path

import msgspec
import numpy as np

from recognd.host.guard import GuardedExtractor
from recognd.plugin import ALIGNED_SIZE, Arrays, Context
from recognd.plugin.types import Component
from recognd.protocol.errors import Unavailable
from recognd.system.files import private_dir, replacing

WITNESS_LENGTH = 32
WITNESS_TOLERANCE = 0.05
"""Far above what another processor's rounding changes, and far below what an edit does."""


class Signature(msgspec.Struct, frozen=True):
    """Which extractor, exactly, something was fitted to."""

    model: str
    dimensions: int
    witness: list[float]
    """Its answer to a test pattern, which gives away an edit that `model_id` does not."""

    def matches(self, other: "Signature") -> bool:
        if (self.model, self.dimensions) != (other.model, other.dimensions):
            return False
        change = np.linalg.norm(np.subtract(self.witness, other.witness))
        return bool(change <= WITNESS_TOLERANCE * np.linalg.norm(self.witness))


def model_digest(plugin: Component, context: Context) -> str:
    """Identify a plugin's model and options. Paths are left out: `model_id` covers their files."""
    options = msgspec.to_builtins(context.options(plugin.options), enc_hook=lambda path: None)
    return digest(plugin.name, plugin.model_id or _training_id(context.trained or {}), options)


def _training_id(arrays: Arrays) -> str:
    """Stand in for the `model_id` that a trainable plugin has not set."""
    return "".join(hashlib.sha256(arrays[name].tobytes()).hexdigest() for name in sorted(arrays))


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:16]


def signature_of(extractor: GuardedExtractor, context: Context) -> Signature:
    rows, columns, channels = np.indices((ALIGNED_SIZE, ALIGNED_SIZE, 3))
    pattern = (
        128 + 60 * np.sin(rows * columns / 300 + channels) + 40 * np.cos(rows / 7 - columns / 5)
    )
    vector = extractor.extract(pattern.astype(np.uint8)[None])[0]
    witness = [float(part.sum()) for part in np.array_split(vector, WITNESS_LENGTH)]
    return Signature(model_digest(extractor.plugin, context), len(vector), witness)


def training_path(state_dir: Path, name: str) -> Path:
    return state_dir / "extractors" / f"{name}.npz"


def trained_extractors(state_dir: Path) -> list[str]:
    return sorted(path.stem for path in (state_dir / "extractors").glob("*.npz"))


def read_training(path: Path) -> Arrays | None:
    if not path.exists():
        return None
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise Unavailable(f"{path} is damaged; run `recognd train --reset`") from None


def write_training(path: Path, arrays: Arrays) -> None:
    private_dir(path.parent)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
