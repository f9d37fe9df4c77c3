"""Other recognisers on the same photos. `peer.py` runs them, in an environment of their own."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import people
from benchmarks.accuracy.bench import ENROLMENTS, Bench, measure, percent, print_table
from recognd.capture.folders import people_in
from recognd.evaluation import trials

SET = "georgia-tech"


def print_peers(bench: Bench, python: Path) -> None:
    outcomes = {label: measure(bench.faces(SET), team) for label, team in bench.teams.items()}
    outcomes |= {peer: _outcome(peer, bench, python) for peer in ("lbph", "face_recognition")}
    rows = [["", "rank-1", "at 1%", "at 0.1%"]]
    for name, outcome in outcomes.items():
        shares = [outcome.rank_1.rate, *outcome.named_at(np.array([0.01, 0.001]))]
        rows.append([name, *map(percent, shares)])
    print_table("Residents named in %, with thresholds set afterwards to admit strangers", rows)


def _outcome(peer: str, bench: Bench, python: Path) -> trials.Outcome:
    faces, protocol = bench.faces(SET), trials.Protocol(galleries=ENROLMENTS // 10)
    files = [str(file) for person in faces.people for file in people_in(bench.data / SET)[person]]
    shots = zip(people.shots_of(bench.photos(SET), bench.stages.finder), files, strict=True)
    pixels, usable = zip(*((s.face, file) for s, file in shots if s.face is not None), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "photos.npz"), Path(folder, "distances.npy")
        enrolled = faces.places < protocol.photos
        np.savez(source, faces=pixels, files=usable, labels=faces.labels, enrolled=enrolled)
        script = Path(__file__).with_name("peer.py")
        subprocess.run([python, script, peer, source, target], check=True)
        scores = -np.load(target)
    no_verdicts = tuple(np.zeros((2, len(scores)), bool))
    return trials.pooled(
        [
            trials.outcome_of(faces, gallery, protocol.photos, scores[:, gallery], no_verdicts)
            for gallery in trials.galleries(faces, protocol)
        ]
    )
