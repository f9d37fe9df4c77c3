"""CPU per frame, side by side on the same clips, with the verdicts that it bought."""

import json
import statistics
import subprocess
from collections import Counter, defaultdict
from contextlib import closing
from functools import partial
from typing import NamedTuple

from benchmarks.speed import peers
from benchmarks.speed.bench import SETUPS, heading, row
from benchmarks.speed.clips import Walk, film
from recognd.capture.folders import people_in
from recognd.capture.video import VideoFile
from recognd.cli.output import count
from recognd.engine.core import Engine
from recognd.engine.replay import replay
from recognd.recognition.pipeline import EVERY_FRAME, Pipeline
from recognd.settings.file import load_settings
from recognd_onnx import SFACE
from recognd_yunet import MODEL

REPEATS = 3
SLOW_PEER_CLIPS = 3
"""face_recognition gets this many clips, spread over the set, since it is so slow."""


class Clip(NamedTuple):
    path: object
    resident: str | None
    arrival: float = 0.0


def run(bench):
    signers = people_in(bench.data / "video" / "signers")
    residents = {name: files[:1] for name, files in list(signers.items())[:3]}
    clips = [
        Clip(file, name if name in residents else None)
        for name, files in signers.items()
        for file in files[name in residents :]
    ]
    compare(bench, "Signers", residents, clips, is_real=True)

    visitors, clips = list(bench.set_aside().items()), []
    residents = {name: files[:5] for name, files in visitors[:10]}
    for name, files in visitors:
        path = film(bench.clips / f"visit-{name}.mp4", [Walk(files[8], 0.55, 3.55)], 4.5)
        clips.append(Clip(path, name if name in residents else None, 0.55))
    compare(bench, "Composed visits", residents, clips)

    empty = film(bench.clips / "empty.mp4", [], 20)
    compare(bench, "An empty scene", residents, [Clip(empty, None)], with_peers=False)


def compare(bench, title, residents, clips, with_peers=True, is_real=False):
    """A composed clip is a moving photo, and so is played with liveness off."""
    quick, slow = {decode: decode for decode in peers.DECODERS}, {}
    quick["Decoding with no conversion to colour"] = partial(peers.decode_with_pyav, colour=False)
    for setup, label in SETUPS.items():
        if setup == "liveness" and not is_real:
            continue
        recogniser = _recogniser(bench, setup, residents)
        policy = "refuse-spoofs" if setup == "liveness" else "off"
        quick[f"recognd: {label}"] = _recognd(recogniser, None, policy)
        if with_peers and setup == "network":
            slow[f"recognd: {label}, every frame"] = _recognd(recogniser, EVERY_FRAME, policy)
    if with_peers:
        files = bench.models / MODEL.file, bench.models / SFACE.file
        quick["OpenCV loop, half size, 5 fps"] = peers.OpenCvLoop(*files, 0.5, 6).enrol(residents)
        slow["OpenCV loop"] = peers.OpenCvLoop(*files).enrol(residents)

    # Contenders take turns on each clip, so that a busy moment on the machine costs them all alike.
    results = defaultdict(dict)
    for clip in clips:
        runs = [
            {name: peers.measure(run, clip.path) for name, run in quick.items()}
            for _ in range(REPEATS)
        ]
        for name in quick:
            results[name][clip] = sorted((run[name] for run in runs), key=lambda r: r[0])[
                REPEATS // 2
            ]
        for name, contender in slow.items():
            results[name][clip] = peers.measure(contender, clip.path)
    if with_peers and bench.peers:
        some = clips[:: len(clips) // SLOW_PEER_CLIPS][:SLOW_PEER_CLIPS]
        results["face_recognition"] = _face_recognition(bench.peers, residents, some)

    decoders = [results.pop(decode) for decode in peers.DECODERS]
    results = {"Decoding alone": {c: min(each[c] for each in decoders) for c in clips}} | results
    columns = "ms a frame", "x decoding", "Residents named", "Wrong names", "Median delay"
    heading(f"{title}: {count(len(clips), 'clip')}", "", *columns)
    for name, outcomes in results.items():
        _print(name, outcomes, results["Decoding alone"])
    for name, outcomes in results.items():
        if thorough := results.get(f"{name}, every frame"):
            same = sum(_names(outcomes[clip][1]) == _names(thorough[clip][1]) for clip in clips)
            print(f"{name}: the same names as on every frame in {same} of {len(clips)} clips")


def _recogniser(bench, setup, residents):
    with bench.home(setup) as home:
        bench.enrol(home, residents)
        return Engine(load_settings(home.config)).recogniser


def _recognd(recogniser, pace, liveness):
    def contender(clip):
        pipeline = Pipeline(
            "bench", recogniser.stages, recogniser.matcher, pace=pace, liveness=liveness
        )
        with closing(VideoFile(clip)) as video:
            events = list(replay(video, pipeline))
        return [(event.time, event.name) for event in events if event.type == "identity"]

    return contender


def _face_recognition(python, residents, clips):
    task = json.dumps({"people": residents, "clips": [clip.path for clip in clips]}, default=str)
    output = subprocess.check_output([python, "-P", peers.__file__], input=task, text=True)
    return dict(zip(clips, json.loads(output), strict=True))


def _names(sightings):
    return {name for _, name in sightings if name}


def _print(label, outcomes, decoding):
    seconds = sum(cost for cost, _ in outcomes.values())
    frames = sum(VideoFile(clip.path).frames for clip in outcomes)
    ratio = seconds / sum(decoding[clip][0] for clip in outcomes)
    tally, delays = Counter(), []
    for clip, (_, sightings) in outcomes.items():
        tally["residents"] += clip.resident is not None
        tally["wrong"] += bool(_names(sightings) - {clip.resident})
        right = [when for when, name in sightings if name and name == clip.resident]
        delays += [when - clip.arrival for when in right[:1]]
    verdicts = ("", "", "")
    if not label.startswith("Decoding") and tally["residents"]:
        delay = f"{statistics.median(delays) * 1000:.0f} ms" if delays else ""
        wrong = f"{tally['wrong']} of {len(outcomes)}"
        verdicts = f"{len(delays)} of {tally['residents']}", wrong, delay
    row(label, f"{seconds / frames * 1000:.2f}", f"{ratio:.2f}", *verdicts)
