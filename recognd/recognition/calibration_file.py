"""Calibrations on disk: JSON, for one exact extractor."""

from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from recognd.protocol.errors import RecogndError
from recognd.recognition.calibration import SCORES, Calibration, Floor, Row
from recognd.recognition.fitted import Signature
from recognd.system.files import private_dir, replacing

VERSION = 2


class CalibrationFile(msgspec.Struct, frozen=True, kw_only=True):
    type: Literal["recognd calibration"] = "recognd calibration"
    version: int = VERSION
    signature: Signature
    calibration: Calibration


class _Header(msgspec.Struct):
    signature: Signature
    calibration: msgspec.Raw
    version: int = 1


class _Relief(msgspec.Struct):
    amount: float = 0


class _Version1(msgspec.Struct):
    """It had quantiles of plain similarities, and no conditions."""

    marks: tuple[Row, Row, Row, Row]
    strength: float = 0
    doubt: float = 0
    """Came off a lone person's scores."""
    relief: _Relief = msgspec.field(default_factory=_Relief)
    """Came off the quantiles of someone with varied photos."""

    def migrated(self, shipped: Calibration | None) -> Calibration:
        """Stay as strict as it was. A newer calibration that the plugin ships supplies the rest."""
        quantiles = np.array(self.marks)
        if shipped:
            return shipped.at_least(quantiles[:, 2] - self.relief.amount)
        lowest = np.clip(self.strength, SCORES[0], SCORES[1])
        one, two, five, ten = (float(np.interp(lowest, SCORES, row)) for row in quantiles)
        floor = Floor((one, two, five, ten))
        return Calibration(self.marks, floor, tightening=max(self.doubt, 0), strength=self.strength)


def calibration_path(state_dir: Path, name: str, signature: Signature) -> Path:
    return state_dir / "extractors" / f"{name}-{signature.model}.json"


def read_calibration(
    path: Path | None, signature: Signature, shipped: Calibration | None = None
) -> Calibration | None:
    """Return a stored calibration, if there is one and it was made for this very extractor.

    A damaged one is an error: what would take its place may be less strict.
    """
    if path is None or not path.exists():
        return None
    try:
        header = msgspec.json.decode(path.read_bytes(), type=_Header)
        if not header.signature.matches(signature):
            return None
        if header.version == 1:
            return msgspec.json.decode(header.calibration, type=_Version1).migrated(shipped)
        if header.version == VERSION:
            return msgspec.json.decode(header.calibration, type=Calibration)
    except ValueError as error:
        raise RecogndError(
            f"{path} is damaged ({error}); delete it, and run `recognd calibrate`"
        ) from None
    raise RecogndError(
        f"{path} has version {header.version}, and this recognd reads up to {VERSION}; "
        "upgrade recognd"
    )


def write_calibration(path: Path, signature: Signature, calibration: Calibration) -> None:
    private_dir(path.parent)
    content = msgspec.json.encode(CalibrationFile(signature=signature, calibration=calibration))
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(content) + b"\n")
        draft.chmod(0o644)  # it holds nothing personal, and plugins ship it
