"""Timing recognition on this device."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from recognd.cli.access import settings_of
from recognd.cli.output import count, json_option, print_json
from recognd.cli.table import table_lines

if TYPE_CHECKING:
    from recognd.bench import Trial

WORTH_SWITCHING = 0.9
"""Runs differ by about a tenth."""


@click.command()
@click.argument("video", type=click.Path(path_type=Path, readable=False), required=False)
@json_option
@click.pass_obj
def bench(config: Path | None, video: Path | None, as_json: bool) -> None:
    """Time each stage on this device, with each runtime, and say how many cameras it can take.

    It plays a visit every four seconds at 640x480, or the first 20 seconds of your own VIDEO.
    """
    from recognd.bench import trials

    timed = []
    for trial in trials(settings_of(config), video):
        if as_json:
            print_json(_record(trial))
        else:
            click.echo(_report(trial), nl=False)
        if not trial.error:
            timed.append(trial)
    if not (video or as_json):
        click.echo("That was one visitor every 4 s, at 640x480. For your own door, give a VIDEO.")
    if len(timed) > 1 and not as_json:
        click.echo(_advice(timed[0], min(timed, key=lambda trial: trial.load)))


def _record(trial: "Trial") -> dict[str, Any]:
    record = {"runtime": trial.inference.runtime, "device": trial.inference.device}
    if trial.error:
        return record | {"error": trial.error}
    stages = [stage._asdict() for stage in trial.stages]
    figures = {"video_seconds": trial.video_seconds, "load": trial.load, "cameras": trial.cameras}
    return {**record, **figures, "stages": stages}


def _report(trial: "Trial") -> str:
    heading = f"{trial.inference.runtime} on {trial.inference.device}"
    if trial.error:
        return f"{heading}: {trial.error}\n\n"
    rows = [["Stage", "Calls", "Each", "Of a core"]]
    for name, calls, seconds in trial.stages:
        share = seconds / trial.video_seconds
        rows.append([name, str(calls), f"{seconds / calls * 1000:.2f} ms", f"{share:.1%}"])
    room = f"{trial.load:.1%} of a core, so there is room for {count(trial.cameras, 'such camera')}"
    return "\n  ".join([f"{heading}: {room}", *table_lines(rows)]) + "\n\n"


def _advice(own: "Trial", fastest: "Trial") -> str:
    if fastest.load > WORTH_SWITCHING * own.load:
        return "No other runtime is clearly faster than the one in your settings."
    return (
        f"To save {1 - fastest.load / own.load:.0%}, put this in your settings:\n\n[inference]\n"
        f'runtime = "{fastest.inference.runtime}"\ndevice = "{fastest.inference.device}"'
    )


COMMANDS = [bench]
