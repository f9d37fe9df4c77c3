"""Measuring liveness on a folder that holds live/ and spoof/, of photos or clips."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recognd.capture.folders import files_in, people_in
from recognd.capture.photos import NotAPhoto, load_photo
from recognd.capture.video import VideoFile
from recognd.evaluation.rates import rate_of
from recognd.evaluation.survey import Progress
from recognd.plugin import Image
from recognd.protocol.errors import RecogndError
from recognd.protocol.events import Liveness
from recognd.recognition.liveness import of_stills
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages
from recognd.vision.geometry import Frame
from recognd.vision.quality import assess_still

KINDS = ("live", "spoof")


class Finding(NamedTuple):
    passed_at: float | None
    """Seconds from the face's appearing until `require-live` would have allowed a name, if ever."""
    is_spoof: bool


def is_set(folder: Path) -> bool:
    return people_in(folder).keys() == set(KINDS)


def measure(folder: Path, stages: Stages, progress: Progress) -> Iterator[dict[str, Any]]:
    """Yield a line of `evaluate --json` for the stills, and one for the clips."""
    files = [(kind, file) for kind in KINDS for file in files_in(folder / kind)]
    findings: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for done, (kind, file) in enumerate(files, 1):
        media, finding = _judge(file, stages)
        if finding:
            findings[media, kind].append(finding)
        progress(done, len(files))
    if not findings:
        raise RecogndError(f"found no usable face in {len(files)} files")
    for media in ("stills", "clips"):
        live, spoofs = (findings[media, kind] for kind in KINDS)
        if live or spoofs:
            yield {
                "media": media,
                "checks": [check.name for check in stages.liveness],
                "live": len(live),
                "spoof": len(spoofs),
                "apcer": _share([each.passed_at is not None for each in spoofs]),
                "bpcer": _share([each.is_spoof for each in live]),
                "spoofs_called_spoof": _share([each.is_spoof for each in spoofs]),
                "live_called_live": _share([each.passed_at is not None for each in live]),
            }


def judge_still(photo: Image, stages: Stages) -> Finding | None:
    """Judge the largest face, if it is usable."""
    faces = stages.finder.in_photo(photo)
    if not faces or not assess_still(faces[0]).merit:
        return None
    answer = of_stills(stages.liveness, [(photo, faces[0].detection)]).answer
    return Finding(0 if answer is Liveness.LIVE else None, answer is Liveness.SPOOF)


def judge_clip(frames: Iterable[tuple[float, Frame]], stages: Stages) -> Finding | None:
    """A clip passes if any visit in it ever does."""
    rate = stages.settings.recognition.false_accept_rate
    pipeline = Pipeline("clip", stages, Matcher(stages.members, rate), liveness="require-live")
    passed_at, is_spoof = None, False
    for time, frame in frames:
        if time >= pipeline.next_look:
            pipeline.process(frame, time)
            for visit in pipeline.visits:
                is_spoof |= visit.liveness.answer is Liveness.SPOOF
                if passed_at is None and visit.liveness.allows_name:
                    passed_at = time - visit.started
    return Finding(passed_at, is_spoof) if pipeline.usable else None


def frames_in(file: Path) -> Iterator[tuple[float, Frame]]:
    with closing(VideoFile(file)) as video:
        while video.grab():
            if (frame := video.retrieve()) is not None:
                yield video.time, frame


def _judge(file: Path, stages: Stages) -> tuple[str, Finding | None]:
    try:
        try:
            return "stills", judge_still(load_photo(file)[0], stages)
        except NotAPhoto:
            return "clips", judge_clip(frames_in(file), stages)
    except RecogndError:
        return "unreadable", None


def _share(hits: Sequence[bool]) -> dict[str, float] | None:
    """The interval takes files to be independent, which frames of one recording are not."""
    ones = np.ones(len(hits))
    return rate_of(np.array(hits, float), ones, ones)._asdict() if hits else None
