"""Calibrations on disk: JSON, for one exact extractor."""

from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace

from recognd.protocol.errors import RecogndError
from recognd.recognition.calibration import SCORES, Calibration, Row, to_scores
from recognd.recognition.fitted import Signature
from recognd.recognition.subspace import Subspace
from recognd.system.files import private_dir, replacing

VERSION = 3


Rows: TypeAlias = tuple[Row, Row, Row, Row]
"""Versions 1 and 2 had quantiles for templates of 1, 2, 5 and 10 photos."""


class CalibrationFile(msgspec.Struct, frozen=True, kw_only=True):
    type: Literal["recognd calibration"] = "recognd calibration"
    version: int = 1
    signature: Signature
    calibration: msgspec.Raw
    former: Rows | None = None
    """What the plugin shipped in version 2: users' files of that age are measured against it."""


class _Earlier(msgspec.Struct):
    """Version 2, or with `marks`, `doubt` and `relief` version 1."""

    quantiles: Rows | None = None
    floor: dict[str, Row | float] = {}
    conditions: Subspace = Subspace()
    compensation: float = 0
    tightening: float = 0
    strength: float = 0
    sample_scores: bytes = b""
    marks: Rows | None = None
    doubt: float = 0
    relief: dict[str, float] = {}

    def migrated(self, shipped: Calibration | None, former: Rows | None) -> Calibration:
        """Be as much stricter than the shipped one as it was, or else as strict as it was."""
        if not (rows := self.quantiles or self.marks):
            raise ValueError("it has no quantiles")
        if shipped and former:
            needed = np.array(rows)[:, 2] - self.relief.get("amount", 0)
            excess = np.max([*map(to_scores, needed, former)]) - SCORES[2]
            return replace(shipped, tightening=self.tightening + max(float(excess), 0))
        # One line in `fewness` takes the place of the rows, and lies above them all.
        fewness, table = 1 / np.array([[1], [2], [5], [10]]), np.array(rows)
        slope = float(table[0, 2] - table[3, 2]) / 0.9
        lowest = np.interp(np.clip(self.strength, SCORES[0], SCORES[1]), SCORES, rows[0])
        return Calibration(
            tuple((table - slope * fewness).max(axis=0).tolist()),
            min(float(np.ravel(self.floor.get("levels", lowest))[0]), rows[0][1]),
            {"shared": self.compensation, "fewness": slope},
            {"unfamiliarity": -float(np.max(self.floor.get("per_novelty", 0)))},
            self.conditions,
            tightening=self.tightening + max(self.doubt, 0),
            strength=self.strength,
            sample_scores=self.sample_scores if self.quantiles else b"",
        )


def calibration_path(state_dir: Path, name: str, signature: Signature) -> Path:
    return state_dir / "extractors" / f"{name}-{signature.model}.json"


def read_calibration(
    path: Path | None, signature: Signature, shipped: Path | None = None
) -> Calibration | None:
    """Return a stored calibration, if there is one and it was made for this very extractor.

    A damaged one is an error: what would take its place may be less strict.
    """
    if path is None or not path.exists():
        return None
    try:
        file = msgspec.json.decode(path.read_bytes(), type=CalibrationFile)
        if not file.signature.matches(signature):
            return None
        if file.version == VERSION:
            return msgspec.json.decode(file.calibration, type=Calibration)
        if file.version < VERSION:
            earlier = msgspec.json.decode(file.calibration, type=_Earlier)
            return earlier.migrated(*_shipped(shipped, signature))
    except ValueError as error:
        raise RecogndError(
            f"{path} is damaged ({error}); delete it, and run `recognd calibrate`"
        ) from None
    raise RecogndError(
        f"{path} has version {file.version}, and this recognd reads up to {VERSION}; "
        "upgrade recognd"
    )


def has_strayed(signature: Signature, *paths: Path | None) -> bool:
    """Whether a calibration is for this model and these options, and yet for other vectors."""
    contents = (path.read_bytes() for path in paths if path and path.exists())
    fitted = (msgspec.json.decode(each, type=CalibrationFile).signature for each in contents)
    return any(each.model == signature.model and not each.matches(signature) for each in fitted)


def write_calibration(
    path: Path, signature: Signature, calibration: Calibration, former: Rows | None = None
) -> None:
    private_dir(path.parent)
    body = msgspec.Raw(msgspec.json.encode(calibration))
    file = CalibrationFile(version=VERSION, signature=signature, calibration=body, former=former)
    content = msgspec.json.encode(file)
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(content) + b"\n")
        draft.chmod(0o644)  # it holds nothing personal, and plugins ship it


def _shipped(path: Path | None, signature: Signature) -> tuple[Calibration | None, Rows | None]:
    """Return a plugin's calibration, and its quantiles in version 2. A trained model may use it
    only if the plugin has changed since: then the user's file no longer holds."""
    if path is None or not path.exists():
        return None, None
    file = msgspec.json.decode(path.read_bytes(), type=CalibrationFile)
    if file.version == 2 and file.signature.matches(signature):
        former = msgspec.json.decode(file.calibration, type=_Earlier).quantiles
        return read_calibration(path, signature), former
    return read_calibration(path, file.signature), file.former
