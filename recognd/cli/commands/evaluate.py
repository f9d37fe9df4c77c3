"""Measuring accuracy on a folder of people."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from recognd.cli.access import settings_of
from recognd.cli.output import Progress, count, json_option, print_json
from recognd.cli.table import table_lines
from recognd.protocol.errors import RecogndError

if TYPE_CHECKING:
    from recognd.evaluation.survey import Survey
    from recognd.recognition.stages import Stages

Record = Mapping[str, Any]

USUAL_PEOPLE, USUAL_PHOTOS = 10, 5
COLUMNS = {
    "rank_1": "Rank-1",
    "residents_named": "Residents named",
    "strangers_named": "Strangers named",
}
CLIP_ROWS = {
    "residents_named": "Residents named",
    "residents_misnamed": "Residents misnamed",
    "residents_called_stranger": "Residents called stranger",
    "strangers_named": "Strangers named",
    "strangers_called_stranger": "Strangers called stranger",
}
LIVENESS_ROWS = {
    "apcer": "APCER: spoofs called live",
    "bpcer": "BPCER: live faces called spoof",
    "spoofs_called_spoof": "Spoofs called spoof",
    "live_called_live": "Live faces called live",
}


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--people",
    type=click.IntRange(min=1),
    help=f"Enrol this many at a time. Default: {USUAL_PEOPLE}, or as many as DIR allows.",
)
@click.option(
    "--photos",
    type=click.IntRange(min=1),
    help=f"Enrol each from their first N photos. Default: {USUAL_PHOTOS}, or as DIR allows.",
)
@click.option(
    "--galleries",
    type=click.IntRange(1, 1000),
    default=50,
    show_default=True,
    help="Average over this many random galleries.",
)
@click.option(
    "--plots",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="FOLDER",
    help="Draw cmc.png and det.png here.",
)
@click.option(
    "--compare",
    type=click.Path(path_type=Path, readable=False),
    multiple=True,
    metavar="SETTINGS",
    help="Also measure what this settings file selects, on the same galleries. May be repeated.",
)
@json_option
@click.pass_obj
def evaluate(
    config: Path | None,
    folder: Path,
    people: int | None,
    photos: int | None,
    galleries: int,
    plots: Path | None,
    compare: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Measure accuracy on DIR, which holds a folder of photos, and perhaps clips, per person.

    Some people are enrolled, and the others are strangers. Your own gallery is not touched.
    If DIR holds just live/ and spoof/, of photos or clips, it measures liveness instead.
    """
    from recognd.evaluation import liveness
    from recognd.evaluation.clips import clips_in, run_clips, summary_of
    from recognd.evaluation.galleries import largest_for_photos
    from recognd.evaluation.report import outcomes_of, record_of, teams_of
    from recognd.evaluation.survey import shots_in, survey
    from recognd.evaluation.trials import Outcome, Protocol

    if plots:
        from recognd.evaluation.plots import draw

        plots.mkdir(parents=True, exist_ok=True)
    setups = _setups(config, compare)

    def show(file: Path | None, records: Sequence[Record], lines: Iterable[str]) -> None:
        if as_json:
            for record in records:
                print_json({"settings": str(file), **record} if file else record)
        else:
            heading = [f"== {file or 'Your settings'} =="] if compare else []
            click.echo("\n".join([*heading, *lines]) + ("\n" if file else ""))

    if liveness.is_set(folder):
        for file, stages in setups.items():
            for record in liveness.measure(folder, stages, Progress("files judged")):
                show(file, [record], _liveness_lines(record))
        return
    clips = clips_in(folder)
    surveys = [
        survey(shots_in(folder, stages.finder, Progress("photos read")), stages.extractors)
        for stages in setups.values()
    ]
    people, photos = _gallery_size(folder, surveys, people, photos, has_clips=bool(clips))
    protocol = Protocol(people, photos, galleries)
    has_probes = not clips or people <= largest_for_photos(surveys, photos)
    curves: dict[str, Outcome] = {}
    for (file, stages), faces in zip(setups.items(), _alike(surveys, photos), strict=True):
        progress = Progress("extractors measured")
        outcomes = outcomes_of(faces, stages, protocol, progress) if has_probes else {}
        curves |= {f"{name} ({file})" if file else name: each for name, each in outcomes.items()}
        records = [
            record_of(name, outcomes.get(name), faces, stages, protocol)
            for name in teams_of(stages)
        ]
        lines = [*_lines(records)]
        if clips:
            played = [*run_clips(clips, faces, stages, protocol, Progress("clips played"))]
            each_clip, summary = [*map(vars, played)], summary_of(played, stages, protocol)
            records[-1:-1] = [*each_clip, summary]
            lines += _clip_lines(each_clip, summary)
        show(file, records, lines)
    if plots and curves:
        click.echo(f"Drew {' and '.join(map(str, draw(curves, people, plots)))}", err=True)
    elif plots:
        click.echo("Drew nothing: the curves need photos to test", err=True)


def _setups(config: Path | None, compare: Sequence[Path]) -> dict[Path | None, "Stages"]:
    """Load everything before the long work. The user's own settings come last, under None."""
    from recognd.fitting.calibrate import stages_for

    setups: dict[Path | None, Stages] = {}
    for file in compare:
        settings = settings_of(file)
        try:
            setups[file] = stages_for(settings, None)
        except RecogndError as error:
            raise RecogndError(f"{file}: {error}") from None
    return setups | {None: stages_for(settings_of(config), None)}


def _gallery_size(
    folder: Path,
    surveys: Sequence["Survey"],
    people: int | None,
    photos: int | None,
    *,
    has_clips: bool,
) -> tuple[int, int]:
    """Fill in the defaults, which leave photos to test wherever the folder has enough."""
    from recognd.evaluation.galleries import largest_for_clips, largest_for_photos

    possible = [n for n in range(1, USUAL_PHOTOS + 1) if largest_for_photos(surveys, n)]
    if not (possible or has_clips):
        raise RecogndError(f"{folder} needs two people with usable faces, one with two photos")
    photos = photos or max(possible, default=min(USUAL_PHOTOS, int(surveys[0].photos.max())))
    most = largest_for_clips(surveys, photos) if has_clips else 0
    people = people or max(min(USUAL_PEOPLE, largest_for_photos(surveys, photos) or most - 1), 1)
    if has_clips and people > most:
        raise RecogndError(
            f"cannot enrol {count(people, 'person', 'people')}: {most} can be enrolled from "
            f"their first {count(photos, 'photo')}"
        )
    return people, photos


def _alike(surveys: Sequence["Survey"], photos: int) -> list["Survey"]:
    from recognd.evaluation.galleries import enrollable, in_common

    alike = in_common(surveys, photos)
    lost = {label for each in surveys for label in enrollable(each, photos)}
    if lost := lost - set(enrollable(alike[0], photos)):
        names = ", ".join(surveys[0].people[label] for label in sorted(lost))
        click.echo(f"Never enrolled, since not all the settings can enrol them: {names}", err=True)
    return alike


def _lines(records: Sequence[Record]) -> Iterator[str]:
    first, protocol = records[0], records[0]["protocol"]
    yield f"{first['photos']} photos of {first['people']} people; skipped: {_skipped(first)}"
    if first["rank_1"] is None:
        yield "Too few photos are left to test, so only the clips are measured."
        return
    yield (
        f"{count(protocol['galleries'], 'gallery', 'galleries')} of "
        f"{count(protocol['people'], 'person', 'people')}, {count(protocol['photos'], 'photo')} "
        f"each; detector {first['detector']}; false_accept_rate {first['false_accept_rate']:g}\n"
    )
    rows = [["", *COLUMNS.values(), "Named at 1%"]]
    for record in records:
        cells = [_percent(record[key], 3 if key == "strangers_named" else 1) for key in COLUMNS]
        rows.append([record["extractor"], *cells, f"{record['residents_named_at_1_percent']:.1%}"])
    yield from table_lines(rows)
    if (last := records[-1])["calibrated"]:
        residents, strangers = (
            last[f"{who}_called_stranger"]["rate"] for who in ("residents", "strangers")
        )
        yield (
            f"\nThe daemon would use {' with '.join(last['members'])}, and say `stranger` of "
            f"{strangers:.1%} of strangers' usable faces and {residents:.1%} of residents'."
        )
    yield "\nIn brackets: 95% confidence intervals. Skipped faces count as residents not named."
    yield "Named at 1%: residents, with the threshold set afterwards to admit 1% of strangers."


def _clip_lines(clips: Sequence[Record], summary: Record) -> Iterator[str]:
    protocol, seconds = summary["protocol"], summary["median_seconds_to_name"]
    yield (
        f"\n{count(summary['clips'], 'clip')}, against "
        f"{count(protocol['people'], 'person', 'people')}, {count(protocol['photos'], 'photo')} "
        f"each; skipped: {_skipped(summary)}"
    )
    for clip in clips:
        if clip["error"]:
            yield f"Skipped {clip['file']}: {clip['error'].removeprefix(clip['file'] + ' is ')}"
        elif not (clip["seen"] or clip["skipped"]):
            yield f"Nobody was seen in {clip['file']}"
    yield from table_lines(
        [
            ["", "Clips (95% interval)"],
            *([label, _percent(summary[key], 1, "none")] for key, label in CLIP_ROWS.items()),
            ["Median time to a name", "none" if seconds is None else f"{seconds:.2f} s"],
        ]
    )


def _skipped(record: Record) -> str:
    return ", ".join(f"{n} {reason}" for reason, n in record["skipped"].items()) or "none"


def _liveness_lines(record: Record) -> Iterator[str]:
    yield (
        f"{record['live']} live and {record['spoof']} spoof {record['media']} with a usable face; "
        f"checks: {', '.join(record['checks']) or 'none'}"
    )
    yield from table_lines(
        [
            ["", "Share (95% interval)"],
            *([label, _percent(record[key], 1, "none")] for key, label in LIVENESS_ROWS.items()),
        ]
    )


def _percent(rate: Mapping[str, float] | None, digits: int, absent: str = "not calibrated") -> str:
    if rate is None:
        return absent
    return f"{rate['rate']:.{digits}%} ({100 * rate['low']:.1f}-{100 * rate['high']:.1f})"


COMMANDS = [evaluate]
