"""Real people at a real door, scored by the boxes that say who is where in each frame."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np

from benchmarks import people
from benchmarks.accuracy.bench import RATE, print_table
from recognd.evaluation import trials
from recognd.evaluation.survey import Survey, shots_in, survey
from recognd.plugin import Box, Image
from recognd.protocol.events import CameraState, Event, Identity, Verdict
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.stages import Stages
from recognd.vision.alignment import align

Boxes = dict[int, list[tuple[str, Box]]]
ALL_PHOTOS = 1000


@dataclass
class Observed:
    """One published visit."""

    whose: Counter[str] = field(default_factory=Counter)
    said: list[Identity] = field(default_factory=list)

    @property
    def person(self) -> str:
        """Empty for a reflection, or what is no face."""
        return max(self.whose, key=self.whose.__getitem__, default="")


def print_door(folder: Path, models: Path) -> None:
    boxes = read_boxes(folder / "boxes.csv")
    everyone = {person for frame in boxes.values() for person, _ in frame} - {""}
    rows = [["extractors", "named", "with hindsight", "wrong names", "called stranger"]]
    rows[0] += ["strangers called so", f"visits by the {len(everyone)}", "other visits"]
    for label, extractors in {"SFace": [*people.PAPERS, "onnx"], "papers": people.PAPERS}.items():
        stages = people.new_stages(models, "yunet", extractors)
        photos = survey(
            shots_in(folder / "people", stages.finder, lambda *_: None), stages.extractors
        )
        visits, residents = play(folder / "door.mp4", boxes, stages, photos), set(photos.people)
        said = [(visit.person, event) for visit in visits for event in visit.said if visit.person]
        alarms = {person for person, event in said if event.verdict is Verdict.STRANGER}
        named = {person for person, event in said if event.name == person}
        cells = (
            f"{len(named)} of {len(residents)}",
            named_with_hindsight(folder / "door.mp4", boxes, stages, photos),
            sum(event.name not in (None, person) for person, event in said),
            len(alarms & residents),
            f"{len(alarms - residents)} of {len(everyone - residents)}",
            sum(bool(visit.person) for visit in visits),
            sum(not visit.person for visit in visits),
        )
        rows.append([label, *map(str, cells)])
    print_table("The door, with its residents enrolled from other passes", rows)


def read_boxes(path: Path) -> Boxes:
    boxes: Boxes = defaultdict(list)
    with path.open() as file:
        for row in csv.DictReader(file):
            box = Box(*(float(row[key]) for key in Box._fields))
            boxes[int(row["frame"])].append((row["person"], box))
    return boxes


def play(clip: Path, boxes: Boxes, stages: Stages, photos: Survey) -> list[Observed]:
    gallery = np.unique(photos.labels[photos.enrollable])
    matcher = trials.enrolled(photos, stages.members, RATE, gallery, ALL_PHOTOS)
    pipeline, visits = Pipeline("door", stages, matcher), defaultdict(Observed)
    events: list[Event] = []
    for number, time, frame in _frames(clip):
        if time >= pipeline.next_look:
            events += pipeline.process(frame, time)
            for visit in (each for each in pipeline.visits_in_view if each.seen_at == time):
                overlaps = [(box.overlap(visit.box), person) for person, box in boxes[number]]
                overlap, person = max(overlaps, default=(0, ""))
                visits[visit.id].whose[person if overlap > 0.3 else ""] += 1
    for event in events + pipeline.interrupt(CameraState.OFFLINE, time):
        if isinstance(event, Identity):
            visits[event.visit].said.append(event)
    return [visit for visit in visits.values() if visit.said]


def named_with_hindsight(clip: Path, boxes: Boxes, stages: Stages, photos: Survey) -> int:
    """With the tracks given, plain similarities, and the lowest threshold that errs on nobody."""
    tracks = defaultdict(list)
    for number, _, frame in _frames(clip):
        for person, box in boxes[number] if number % 3 == 0 else ():
            if person and (found := stages.finder.follow(frame, box)):
                tracks[person].append(align(frame, stages.finder.refine(frame, found)).pixels)
    table = np.zeros((len(tracks), len(photos.people)))
    for name in stages.deciding:
        extractor = stages.extractors[name]
        albums = [photos.vectors[name][photos.labels == at] for at in range(len(photos.people))]
        seen = [extractor.extract(np.stack(faces)) for faces in tracks.values()]
        probes, templates = (
            np.stack([*map(extractor.as_template, each)]) for each in (seen, albums)
        )
        similarities = extractor.similarity(probes, templates)
        table += similarities / similarities.std()
    own = np.equal.outer(list(tracks), photos.people)
    return int((table[own] > table[~own].max()).sum())


def _frames(clip: Path) -> Iterator[tuple[int, float, Image]]:
    with av.open(str(clip)) as video:
        for number, frame in enumerate(video.decode(video=0)):
            yield number, frame.time, frame.to_ndarray(format="bgr24")
