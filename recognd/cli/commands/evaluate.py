"""Measuring accuracy on a folder of people."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from recognd.cli.access import settings_of
from recognd.cli.output import Progress, count, json_option, print_json
from recognd.cli.table import table_lines
from recognd.protocol.errors import RecogndError

USUAL_PEOPLE, USUAL_PHOTOS = 10, 5
COLUMNS = {
    "rank_1": "Rank-1",
    "residents_named": "Residents named",
    "strangers_named": "Strangers named",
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
@json_option
@click.pass_obj
def evaluate(
    config: Path | None,
    folder: Path,
    people: int | None,
    photos: int | None,
    galleries: int,
    plots: Path | None,
    as_json: bool,
) -> None:
    """Measure accuracy on DIR, which holds a folder of photos per person.

    Some people are enrolled, and the others are strangers. Your own gallery is not touched.
    If DIR holds just live/ and spoof/, of photos or clips, it measures liveness instead.
    """
    from recognd.evaluation import liveness
    from recognd.evaluation.report import outcomes_of, record_of
    from recognd.evaluation.survey import shots_in, survey
    from recognd.evaluation.trials import Protocol, largest_gallery
    from recognd.fitting.calibrate import stages_for

    if plots:
        from recognd.evaluation.plots import draw

        plots.mkdir(parents=True, exist_ok=True)
    stages = stages_for(settings_of(config), None)
    if liveness.is_set(folder):
        for record in liveness.measure(folder, stages, Progress("files judged")):
            print_json(record) if as_json else click.echo("\n".join(_liveness_lines(record)))
        return
    faces = survey(shots_in(folder, stages.finder, Progress("photos read")), stages.extractors)
    if not largest_gallery(faces, 1):
        raise RecogndError(f"{folder} needs two people with usable faces, one with two photos")
    photos = photos or max(n for n in range(1, USUAL_PHOTOS + 1) if largest_gallery(faces, n))
    people = people or max(min(USUAL_PEOPLE, largest_gallery(faces, photos)), 1)
    protocol = Protocol(people, photos, galleries)
    outcomes = outcomes_of(faces, stages, protocol, Progress("extractors measured"))
    records = [record_of(*item, faces, stages, protocol) for item in outcomes.items()]
    if as_json:
        for record in records:
            print_json(record)
    else:
        click.echo("\n".join(_lines(records)))
    if plots:
        click.echo(f"Drew {' and '.join(map(str, draw(outcomes, people, plots)))}", err=True)


def _lines(records: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    first, protocol = records[0], records[0]["protocol"]
    skipped = ", ".join(f"{n} {reason}" for reason, n in first["skipped"].items()) or "none"
    yield f"{first['photos']} photos of {first['people']} people; skipped: {skipped}"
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


def _liveness_lines(record: Mapping[str, Any]) -> Iterator[str]:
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
