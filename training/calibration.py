"""Make the calibrations that the 2D-FPCA and LFA+LDA plugins ship.

Run it after any change to their models, to a detector or to alignment.
"""

import argparse
import tempfile
from pathlib import Path

from recognd.cli.output import Progress
from recognd.evaluation.survey import sample_shots, shots_in, survey
from recognd.fitting.recipes import as_pair
from recognd.fitting.strangers import Crowd
from recognd.recognition import fitted
from recognd.recognition.stages import Stages
from recognd.settings import Recognition, Settings
from recognd.system.native import prepare_native_libraries

PAIR = ["fpca", "lfa"]
DETECTORS = ("yunet", "haar")
CAMERAS = ("georgia-tech", "faces94")
"""Besides the sample faces."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {' and '.join(CAMERAS)}")
    parser.add_argument("models", type=Path, help="the folder that holds the YuNet file")
    arguments = parser.parse_args()
    prepare_native_libraries()
    cameras = []
    for detector in DETECTORS:
        stages = bundled_stages(arguments.models, detector)
        sets = [sample_shots(stages.finder, Progress("samples"))]
        sets += [shots_in(arguments.data / name, stages.finder, Progress(name)) for name in CAMERAS]
        for shots in sets:
            faces = survey(shots, stages.extractors)
            cameras.append([Crowd.of(faces, stages.extractors[name]) for name in PAIR])
    pair_id = fitted.digest(*(stages.signatures[name].model for name in PAIR))
    for name, calibration in zip(PAIR, as_pair(pair_id, cameras), strict=True):
        path = stages.extractors[name].plugin.calibration
        assert path, f"{name} ships no calibration"
        fitted.write_calibration(path, stages.signatures[name], calibration)
        print(f"{path}: strength {calibration.strength:.2f}, {calibration.pairing}")


def bundled_stages(models: Path, detector: str) -> Stages:
    """The stages of a new installation, whatever has been trained on this machine."""
    with tempfile.TemporaryDirectory() as folder:
        state, recognition = Path(folder), Recognition(detector=detector, extractors=PAIR)
        return Stages(
            Settings(state_dir=state, runtime_dir=state, models_dir=models, recognition=recognition)
        )


if __name__ == "__main__":
    main()
