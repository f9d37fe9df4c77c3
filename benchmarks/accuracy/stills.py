"""Verdicts on single photos."""

from dataclasses import replace
from itertools import chain, product

import numpy as np
from msgspec.structs import replace as changed

from benchmarks import people
from benchmarks.accuracy.bench import CHILDREN, RATE, Bench, Team, measure, percent, print_table
from recognd.evaluation import trials
from recognd.evaluation.survey import Survey, survey
from recognd.recognition.matcher import Matcher
from recognd.recognition.subspace import Subspace

ORDINARY = ("georgia-tech", "lfw-dev", "faces94")


def print_verdicts(bench: Bench, sets: list[str], photos: int = 5) -> None:
    rows = [["set", "extractors", "1 enrolled", "10 enrolled", "named with hindsight"]]
    for name in sets:
        for label, team in bench.teams.items():
            few = min(photos, 3) if name == CHILDREN else photos
            outcomes = (measure(bench.faces(name), team, size, few) for size in (1, 10))
            best = _with_hindsight(bench.faces(name), team, few)
            rows.append([name, label, *map(_cell, outcomes), percent(best)])
    print_table(
        f"{bench.stages.detector.name}, {photos} photos. In %: residents named / strangers named "
        "(its upper bound) / residents called stranger / strangers called stranger",
        rows,
    )


def print_mismatched(bench: Bench, sets: list[str]) -> None:
    rows = [["seen", *bench.teams]]
    plain = bench.faces("georgia-tech")
    for name in sets:
        seen = bench.faces(name)
        rows.append([name, *(_mismatched(plain, seen, team) for team in bench.teams.values())])
    print_table("One person, enrolled from plain photos. In %: named / called stranger", rows)


def print_relatives(bench: Bench) -> None:
    faces = bench.faces("fiw")
    related = people.related_by_blood(bench.data, faces.people)
    usable = np.bincount(faces.labels[faces.enrollable & (faces.places < 5)])
    rows = [["extractors", "named, %", "faces", "with five photos, %", "faces"]]
    for label, team in bench.teams.items():
        named, with_five = [], []
        for person in np.flatnonzero(usable):
            if (theirs := related[person][faces.labels]).any():
                matcher = trials.enrolled(faces, team, RATE, [person], 5)
                verdicts = _verdicts(matcher, faces, theirs)[0].tolist()
                named += verdicts
                with_five += verdicts * (usable[person] == 5).item()
        cells = ((percent(np.mean(each), 2), str(len(each))) for each in (named, with_five))
        rows.append([label, *chain(*cells)])
    print_table("Blood relatives of one person, who is enrolled from up to five photos", rows)


def print_enrolment(bench: Bench) -> None:
    rows = [["set", "extractors", "photos enrolled", "own refused, %", "others' accepted, %"]]
    for name in (*ORDINARY[:2], "fgnet"):
        faces = bench.faces(name)
        for label, team in bench.teams.items():
            for photos in (1, 5):
                matcher, own, others = Matcher(team, RATE), [], []
                for person in trials.candidates(faces, photos)[:100]:
                    theirs = faces.labels == person
                    first = theirs & (faces.places < photos)
                    compared = matcher.against(faces.vectors, _rows(faces, first), apart=True)
                    gaps = compared.shortfalls[:, 0]
                    own += (gaps[theirs & ~first] > 0).tolist()
                    others += (gaps[~theirs] <= 0).tolist()
                shares = percent(np.mean(own)), percent(np.mean(others))
                rows.append([name, label, str(photos), *shares])
    print_table("Adding one photo to a person", rows)


def print_fusion(bench: Bench) -> None:
    members = bench.stages.members
    teams = {name: {name: member} for name, member in members.items()} | bench.teams
    rows = [["set", *members, "fpca and lfa", "all three"]]
    for name in ORDINARY[:2]:
        outcomes = (measure(bench.faces(name), team) for team in teams.values())
        rows.append([name, *(percent(each.residents_named.rate) for each in outcomes)])
    print_table("Residents named in %, with ten enrolled", rows)


def print_alarms(bench: Bench) -> None:
    """So large a gallery takes every person in the set, those who were fitted to as well."""
    shots = people.shots_of(
        people.photos_of(bench.data / ORDINARY[0], aside=None), bench.stages.finder
    )
    faces = survey(shots, bench.stages.extractors)
    rows = [["extractors", "40 enrolled"]]
    rows += [[label, _cell(measure(faces, team, 40, 1))] for label, team in bench.teams.items()]
    print_table("All of georgia-tech, from one photo each", rows)


def print_ablation(bench: Bench, sets: list[str]) -> None:
    """The thresholds stay as they are, so this shows what each part alone holds back."""
    parts = ("conditions", "variation")
    rows = [["set", *(f"{label}, no {part}" for label in bench.teams for part in parts)]]
    for name in sets:
        cells = []
        for team, part in product(bench.teams.values(), parts):
            outcome = measure(bench.faces(name), _changed(team, **{part: Subspace()}), 1, 3)
            cells.append(percent(outcome.strangers_named.rate, 2))
        rows.append([name, *cells])
    print_table("Strangers named in %, with one enrolled from three photos", rows)


def _changed(team: Team, **parts: object) -> Team:
    return {
        name: replace(member, calibration=changed(member.calibration, **parts))
        for name, member in team.items()
    }


def _with_hindsight(faces: Survey, team: Team, photos: int) -> float:
    """Plain similarities, with the threshold set afterwards to admit the rate among ten."""
    return measure(faces, _changed(team, charges={}), 10, photos).named_at(np.array([RATE])).item()


def _mismatched(plain: Survey, seen: Survey, team: dict) -> str:
    verdicts = []
    for person, name in enumerate(seen.people):
        if (later := (seen.labels == person) & (seen.places >= 5)).any():
            matcher = trials.enrolled(plain, team, RATE, [plain.people.index(name)], 5)
            verdicts.append(_verdicts(matcher, seen, later))
    return " / ".join(map(percent, np.hstack(verdicts).mean(axis=1)))


def _verdicts(matcher: Matcher, faces: Survey, chosen: np.ndarray) -> np.ndarray:
    return np.array(matcher.verdicts(matcher.compare_each(_rows(faces, chosen))))


def _rows(faces: Survey, chosen: np.ndarray) -> dict:
    return {name: vectors[chosen] for name, vectors in faces.vectors.items()}


def _cell(outcome: trials.Outcome) -> str:
    wrong = outcome.strangers_named
    return (
        f"{percent(outcome.residents_named.rate)} / {percent(wrong.rate, 3)} "
        f"({percent(wrong.high)}) / {percent(outcome.residents_called_stranger.rate)} "
        f"/ {percent(outcome.strangers_called_stranger.rate, 0)}"
    )
