"""Checking an extractor."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from recognd.conformance.report import Report, require
from recognd.evaluation.survey import Shot, survey
from recognd.evaluation.trials import Protocol, run_trials
from recognd.host.guard import GuardedExtractor
from recognd.plugin.types import Context, Extractor, Floats, Image, overrides
from recognd.recognition import fitted
from recognd.recognition.calibration import UNCALIBRATED
from recognd.recognition.calibration_file import read_calibration
from recognd.recognition.fusion import Member
from recognd.settings import Recognition

TOLERANCE = 1e-3
"""Of a vector's length: float32 sums come out differently in batches of different sizes."""
SECONDS_TO_TRAIN = 600.0
PROTOCOL = Protocol(people=10, photos=5, galleries=20)


def check_extractor(
    factory: type[Extractor], context: Context, shots: Sequence[Shot], report: Report
) -> None:
    faces = np.stack([shot.face for shot in shots if shot.face is not None][::20])
    faces[-1] = faces[-1] * np.array([0.2, 0.3, 0.5])  # the samples are all grey and well lit
    with report.checking("loading"):
        extractor = GuardedExtractor(factory, context)
    with report.checking("shapes and finite values"):  # the guard checks every answer
        vectors = extractor.extract(faces)
        signature = fitted.signature_of(extractor, context)
        require(not _same(vectors[1:], vectors[:-1]), "every face gets the same vector")
    with report.checking("determinism"):
        require(_same(extractor.extract(faces), vectors), "a second call gives other vectors")
    with report.checking("batch against single"):
        started = time.process_time()
        singles = np.concatenate([extractor.extract(face[None]) for face in faces])
        milliseconds = (time.process_time() - started) * 1000 / len(faces)
        require(_same(singles, vectors), "a face's vector depends on the others in its batch")
    if extractor.has_distance:
        with report.checking("distance"):
            _check_distance(extractor, vectors)
    with report.checking("saving and loading"):
        _check_twin(extractor, factory, context, faces)
        if overrides(extractor.plugin, "train"):
            _check_training(factory, context, shots, faces)
    if path := extractor.plugin.calibration:
        with report.checking("shipped calibration"):
            # A file fits one set of options, and the host passes it over for any other.
            fits = context.table or read_calibration(path, signature)
            require(fits, f"{path} is missing or stale; write it with `recognd calibrate --output`")
    with report.checking("sample faces"):
        _measure(extractor, shots, milliseconds, report)


def _same(these: Floats, those: Floats) -> bool:
    if these.shape != those.shape:
        return False
    change = np.linalg.norm(these - those, axis=1)
    return bool((change <= TOLERANCE * np.linalg.norm(those, axis=1)).all())


def _check_distance(extractor: GuardedExtractor, vectors: Floats) -> None:
    likeness = extractor.similarity(vectors, vectors)
    require(
        (likeness.argmax(axis=1) == np.arange(len(vectors))).all(),
        "a face is not nearest to itself; smaller must mean more alike",
    )
    part = extractor.similarity(vectors[:2], vectors[2:5])
    require(_same(part, likeness[:2, 2:5]), "a pair's distance depends on the other vectors")


def _check_twin(
    extractor: GuardedExtractor, factory: type[Extractor], context: Context, faces: Image
) -> None:
    """Stored templates must still be good after a restart."""
    twin = GuardedExtractor(factory, context)
    require(twin.plugin.model_id == extractor.plugin.model_id, "model_id differs at each loading")
    require(_same(twin.extract(faces), extractor.extract(faces)), "vectors differ at each loading")


def _check_training(
    factory: type[Extractor], context: Context, shots: Sequence[Shot], faces: Image
) -> None:
    usable = [(shot.face, shot.person) for shot in shots if shot.face is not None][::2]
    lesson = np.stack([face for face, _ in usable])
    labels = np.unique([person for _, person in usable], return_inverse=True)[1]
    pupil = GuardedExtractor(factory, context)  # its own instance, which training may change
    untrained = pupil.extract(faces)
    arrays = pupil.guard.call(lambda: dict(pupil.plugin.train(lesson, labels)), SECONDS_TO_TRAIN)
    require(
        all(
            isinstance(name, str) and isinstance(array, np.ndarray) and not array.dtype.hasobject
            for name, array in arrays.items()
        ),
        "train must return numpy arrays by name, with no Python objects in them",
    )
    with tempfile.TemporaryDirectory() as folder:
        fitted.write_training(Path(folder, "trained.npz"), arrays)
        stored = fitted.read_training(Path(folder, "trained.npz"))
    trained = GuardedExtractor(factory, replace(context, trained=arrays))
    _check_twin(trained, factory, replace(context, trained=stored), faces)
    require(
        pupil.has_distance or not _same(trained.extract(faces), untrained),
        "training changes nothing; the constructor must use context.trained",
    )


def _measure(
    extractor: GuardedExtractor, shots: Sequence[Shot], milliseconds: float, report: Report
) -> None:
    faces = survey(shots, {extractor.name: extractor})
    members = {extractor.name: Member(extractor, UNCALIBRATED, "")}
    outcome = run_trials(faces, members, Recognition().false_accept_rate, PROTOCOL)
    rank_1, named = outcome.rank_1.rate, float(outcome.named_at(np.array([0.01]))[0])
    dimensions = faces.vectors[extractor.name].shape[1]
    report.figures = {
        "dimensions": dimensions,
        "milliseconds": milliseconds,
        "rank_1": rank_1,
        "residents_named_at_1_percent": named,
    }
    report.summary = (
        f"Speed: {milliseconds:.2f} ms of CPU a face, for {dimensions} dimensions\n"
        f"Accuracy on {len(faces.people)} sample people, {PROTOCOL.people} enrolled at a time: "
        f"rank-1 {rank_1:.1%}; {named:.1%} named when 1% of strangers are"
    )
