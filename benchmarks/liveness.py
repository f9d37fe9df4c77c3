"""Measure liveness on stills and on clips. docs/liveness.md explains the figures.

python -m benchmarks.liveness DATA MODELS_DIR
"""

import re
from pathlib import Path

import click
import cv2
import numpy as np

from benchmarks import people
from benchmarks.accuracy.bench import percent, print_table
from recognd.capture.folders import files_in
from recognd.evaluation.liveness import KINDS, frames_in, judge_clip
from recognd.vision.quality import assess_still
from recognd_minifas import AMPLE_FACE

EXISTING = click.Path(exists=True, path_type=Path)
SPOOF_SETS = ("spoof-nuaa", "spoof-phone", "spoof-close")
PEOPLE_SETS = ("georgia-tech", "faces94", "lfw-dev")
STILLS, CLIPS, CLIP_FRAMES, RATE = 250, 30, 30, 15


@click.command(help=__doc__)
@click.argument("data", type=EXISTING)
@click.argument("models_dir", type=EXISTING)
def main(data: Path, models_dir: Path) -> None:
    stages = people.new_stages(models_dir, "yunet", people.PAPERS)
    recordings = {
        (name, kind): sorted(files_in(data / name / kind), key=_moment)
        for name in SPOOF_SETS
        for kind in KINDS
    }
    videos = {
        "signers": files_in(data / "video" / "signers"),
        "walk-ups": sorted((data / "video").glob("[tw]*.mp4")),
    }
    photos = recordings | {(name, "live"): files_in(data / name) for name in PEOPLE_SETS}
    stills = {key: map(_read, _spread(files, STILLS)) for key, files in photos.items()}
    for name, files in videos.items():
        frames = (frame for file in files for _, frame in frames_in(file))
        stills[name, "live"] = (np.asarray(each) for at, each in enumerate(frames) if at % 5 == 2)
    print_stills({key: _evidence(images, stages) for key, images in stills.items()})
    print_clips(recordings, videos, stages)


def print_stills(evidence: dict) -> None:
    """The second pair of limits is set on the other sets' live faces alone."""
    rows = [["set", "", "faces", "live", "spoof", "without the set: live", "spoof"]]
    for (name, kind), values in evidence.items():
        others = [each for key, each in evidence.items() if key[1] == "live" and key[0] != name]
        floor = min(np.quantile(each[:, 0], 0.005) for each in others)
        well_seen = np.concatenate([each[each[:, 1] > 0, 0] for each in others])
        limits = (1, -1), (np.quantile(well_seen, 0.15), min(floor, -0.01))
        called = (
            share for high, low in limits for share in (values[:, 0] >= high, values[:, 0] <= low)
        )
        rows.append([name, kind, str(len(values)), *(percent(each.mean()) for each in called)])
    print_table("Stills, in % called", rows)


def print_clips(recordings: dict, videos: dict, stages) -> None:
    every_check = stages.liveness
    rows = [["set", "", "clips", "live", "within 1 s", "spoof", "spoof, with no download"]]

    def clips(key):
        if key[0] in videos:
            return map(frames_in, videos[key[0]])
        starts = _spread(range(len(recordings[key]) - CLIP_FRAMES), CLIPS)
        runs = (recordings[key][start : start + CLIP_FRAMES] for start in starts)
        return (((at / RATE, _read(file)) for at, file in enumerate(run)) for run in runs)

    for key in (*recordings, *((name, "live") for name in videos)):
        found, by_motion = [], []
        for frames in map(list, clips(key)):
            for findings, checks in (
                (found, every_check),
                (by_motion, [c for c in every_check if c.name == "sheet"]),
            ):
                stages.liveness = checks
                findings += filter(None, [judge_clip(frames, stages)])
        delays = np.array([np.inf if each.passed_at is None else each.passed_at for each in found])
        spoofs = ([each.is_spoof for each in findings] for findings in (found, by_motion))
        shares = np.isfinite(delays), delays <= 1, *spoofs
        rows.append([*key, str(len(found)), *(percent(np.mean(each), 0) for each in shares)])
    print_table("Clips, in % called", rows)


def _evidence(images, stages) -> np.ndarray:
    """For each usable face: the networks' evidence, and whether they could see it well."""
    [networks] = (check for check in stages.liveness if check.name == "minifas")
    rows = []
    for image in images:
        for face in stages.finder.in_photo(image)[:1]:
            if assess_still(face).merit:
                is_well_seen = AMPLE_FACE <= face.width <= min(image.shape[:2]) / 2.2
                rows.append((networks.look(image, face.detection, 0, {}), is_well_seen))
    return np.array(rows)


def _moment(file: Path) -> list[float]:
    """NUAA numbers its frames; the others' names are Unix times without the point."""
    numbers = re.findall(r"\d+", file.stem)
    return (
        [*map(int, numbers)] if len(numbers) > 1 else [float(f"{file.stem[:10]}.{file.stem[10:]}")]
    )


def _spread(items, count: int) -> list:
    return [items[int((at + 0.5) * len(items) / count)] for at in range(count)]


def _read(file: Path):
    return cv2.imread(str(file))


if __name__ == "__main__":
    main()
