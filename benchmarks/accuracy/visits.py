"""Verdicts on visits, from the pipeline that the daemon runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice, permutations, product

import cv2
import numpy as np

from benchmarks import people
from benchmarks.accuracy.bench import RATE, Bench, percent, print_table
from recognd.evaluation import trials
from recognd.evaluation.survey import Survey
from recognd.plugin import Box, Image
from recognd.protocol.events import CameraState, Identity
from recognd.recognition.evidence import Sample
from recognd.recognition.matcher import Matcher
from recognd.recognition.pipeline import Pipeline
from recognd.recognition.rules import RULES
from recognd.recognition.stages import Stages
from recognd.recognition.visit import Visit

FRAMES_PER_SECOND = 15
SECONDS_PER_PHOTO = 0.4
PHOTOS = trials.Protocol.photos
DISSOLVES = 30


def print_visits(bench: Bench, sets: list[str], models) -> None:
    """A visit shows five photos of a person in turn, none of which anybody was enrolled from."""
    rows = [["set", "extractors", "enrolled", "residents named", "strangers named"]]
    for name in sets:
        albums, faces = _albums(bench, name), bench.faces(name)
        for label, stages in _stages(bench, models).items():
            for size in (1, 10):
                named = defaultdict(list)
                for gallery in trials.galleries(faces, trials.Protocol(size, PHOTOS, 3)):
                    matcher = trials.enrolled(faces, stages.members, RATE, gallery, PHOTOS)
                    for index, person in enumerate(faces.people):
                        frames = _held(albums[person][PHOTOS : 2 * PHOTOS], SECONDS_PER_PHOTO)
                        names = {event.name for event in _play(stages, matcher, frames)} - {None}
                        named[index in gallery].append(
                            person in names if index in gallery else bool(names)
                        )
                counts = (f"{sum(named[kind])} of {len(named[kind])}" for kind in (True, False))
                rows.append([name, label, str(size), *counts])
    print_table(f"Visits, with {bench.stages.detector.name}", rows)


def print_repeated_looks(bench: Bench, sets: list[str]) -> None:
    """Each look is another photo, and the visit is judged after each: as many chances as can be."""
    rows = [["set", "extractors", "enrolled", "strangers' visits", "named, %"]]
    random = np.random.default_rng(0)
    for name, (label, team), size in product(sets, bench.teams.items(), (1, 10)):
        faces, named = bench.faces(name), []
        albums = [np.flatnonzero(faces.labels == each) for each in range(len(faces.people))]
        for gallery in trials.galleries(faces, trials.Protocol(size, PHOTOS, 100)):
            matcher = trials.enrolled(faces, team, RATE, gallery, PHOTOS)
            others = [at for at, own in enumerate(albums) if len(own) > 2 and at not in gallery]
            for stranger in random.choice(others, 25):
                looks = random.permutation(albums[stranger])[: RULES.samples]
                named.append(_is_ever_named(matcher, faces, looks))
        rows.append([name, label, str(size), str(len(named)), percent(np.mean(named), 2)])
    print_table("Strangers who are looked at up to eight times", rows)


def _is_ever_named(matcher: Matcher, faces: Survey, looks: np.ndarray) -> bool:
    visit = Visit("door", 0, Box(0, 0, 1, 1))
    for step, row in enumerate(looks):
        vectors = {name: each[[row]] for name, each in faces.vectors.items()}
        visit.evidence.offer(Sample(2.0**step, 1, vectors))
        visit.weigh(matcher)
        if visit.leaning.person:
            return True
    return False


def print_dissolves(bench: Bench, models) -> None:
    """A resident fades into a stranger in half a second, and the stranger stays for four."""
    albums, faces = _albums(bench, "georgia-tech"), bench.faces("georgia-tech")
    couples = list(permutations(range(len(faces.people)), 2))
    rows = [["extractors", "named first", "name gone within 1 s, %", "longest, s"]]
    for label, stages in _stages(bench, models).items():
        delays = []
        for resident, stranger in islice(np.random.default_rng(0).permutation(couples), DISSOLVES):
            matcher = trials.enrolled(faces, stages.members, RATE, [resident], PHOTOS)
            one, other = (albums[faces.people[who]][2] for who in (resident, stranger))
            fade = [cv2.addWeighted(one, 1 - step / 8, other, step / 8, 0) for step in range(8)]
            frames = [*_held([one], 1), *fade, *_held([other], 4)]
            pipeline, last_named = Pipeline("door", stages, matcher, liveness="off"), None
            for time, _ in _feed(pipeline, frames):
                last_named = time if any(v.match.person for v in pipeline.visits) else last_named
            if last_named is not None:
                delays.append(last_named - 1 - len(fade) / FRAMES_PER_SECOND)
        gone = percent(np.mean(np.less_equal(delays, 1)), 0)
        rows.append([label, f"{len(delays)} of {DISSOLVES}", gone, f"{max(delays):.1f}"])
    print_table(f"One face turns into another, with {bench.stages.detector.name}", rows)


def _stages(bench: Bench, models) -> dict[str, Stages]:
    papers = people.new_stages(models, bench.stages.detector.name, people.PAPERS)
    return {"papers": papers, "SFace": bench.stages}


def _albums(bench: Bench, name: str) -> dict[str, list[Image]]:
    albums = defaultdict(list)
    for person, photo in bench.photos(name):
        albums[person].append(photo)
    return albums


def _held(photos: Iterable[Image], seconds: float) -> list[Image]:
    return [photo for photo in photos for _ in range(round(seconds * FRAMES_PER_SECOND))]


def _feed(pipeline: Pipeline, frames: list[Image]) -> Iterator[tuple[float, list]]:
    grain = np.random.default_rng(0).integers(0, 4, (7, *frames[0].shape), np.uint8)
    for index, frame in enumerate(frames):
        if (time := index / FRAMES_PER_SECOND) >= pipeline.next_look:
            yield time, pipeline.process(cv2.add(frame, grain[index % len(grain)]), time)


def _play(stages: Stages, matcher, frames: list[Image]) -> list[Identity]:
    pipeline = Pipeline("door", stages, matcher, liveness="off")
    events = [event for _, news in _feed(pipeline, frames) for event in news]
    events += pipeline.interrupt(CameraState.OFFLINE, len(frames) / FRAMES_PER_SECOND)
    return [event for event in events if isinstance(event, Identity)]
