"""Calibrating and training extractors."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from recognd.cli.access import reload_if_running, settings_of
from recognd.cli.output import Progress
from recognd.protocol.errors import RecogndError

if TYPE_CHECKING:
    from recognd.fitting.calibrate import Calibrator

NOTABLE_RISE = 0.05

folder_argument = click.argument(
    "folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path, readable=False)
)
extractor_option = click.option(
    "--extractor", "only", metavar="NAME", help="Only this one. Default: all that are selected."
)


@click.command()
@folder_argument
@extractor_option
@click.option(
    "--output",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
    help="Write a file for a plugin to ship, and change nothing else. Needs --extractor.",
)
@click.option("--reset", is_flag=True, help="First forget earlier calibrations made here.")
@click.pass_obj
def calibrate(
    config: Path | None, folder: Path | None, only: str | None, output: Path | None, reset: bool
) -> None:
    """Measure how strangers score, so that false_accept_rate holds.

    Extractors with no calibration get one from the sample faces. DIR, which holds a folder of
    photos per person, can then only make it stricter: use photos from your own camera.
    """
    from recognd.fitting.recipes import tightened
    from recognd.recognition.calibration_file import write_calibration

    if output and (reset or not only):
        raise click.UsageError("--output needs --extractor, and excludes --reset")
    if output and not output.parent.is_dir():
        raise RecogndError(f"{output.parent} is not a folder")
    calibrator = _calibrator(config, only, afresh=reset)
    names = list(calibrator.stages.extractors)
    found = calibrator.strangers_in(folder) if folder else None
    for one, other in found.duplicates if found else ():
        click.echo(f"{one} and {other} seem to be one person, so {other} is left out", err=True)

    def calibrate_one(name: str) -> str:
        calibration = calibrator.baseline(name)
        is_new = name not in calibrator.existing
        news = "calibrated on the sample faces" if is_new else "already calibrated"
        if found:
            calibration = tightened(calibration, found.crowds[name])
            rise = calibration.tightening - calibrator.baseline(name).tightening
            needed = f"raised its threshold by {rise:.2f}" if rise >= NOTABLE_RISE else "agree"
            news += f"; the {found.people} people in {folder} {needed}"
        if output:
            write_calibration(output, calibrator.stages.signatures[name], calibration)
            return f"{news}; wrote {output}"
        if is_new or found:
            calibrator.keep(name, calibration)
        elif reset:
            calibrator.path(name).unlink(missing_ok=True)
        return news

    _for_each(names, calibrate_one, config, "is not calibrated")


@click.command()
@folder_argument
@extractor_option
@click.option("--reset", is_flag=True, help="Go back to the models that the plugins came with.")
@click.pass_obj
def train(config: Path | None, folder: Path | None, only: str | None, reset: bool) -> None:
    """Refit extractors to DIR, which holds a folder of photos per person.

    Each is then calibrated on people that it was not trained on. Nobody has to enrol again.
    """
    if bool(folder) == reset:
        raise click.UsageError("give either DIR or --reset")
    if folder:
        _train(config, folder, only)
    else:
        _untrain(config, only)


def _train(config: Path | None, folder: Path, only: str | None) -> None:
    from recognd.fitting import train as training
    from recognd.plugin.types import overrides

    calibrator = _calibrator(config, only)
    stages = calibrator.stages
    names = [name for name, each in stages.extractors.items() if overrides(each.plugin, "train")]
    if not names:
        raise RecogndError(f"{' and '.join(stages.extractors)} cannot be trained")
    split = training.read_split(folder, calibrator)
    rate = stages.settings.recognition.false_accept_rate

    def train_one(name: str) -> str:
        click.echo(f"training {name} on {len(split.taught)} faces", err=True)
        old, new = stages.members.get(name), training.train(name, split, calibrator)
        after = training.residents_named(new, split.held_out, rate)
        if old is None or after is None:
            return "trained and calibrated"
        before = training.residents_named(old, split.held_out, rate) or 0
        advice = "; `recognd train --reset` goes back" if after < before else ""
        named = f"held-out residents named: {after:.0%}, and before it {before:.0%}"
        return f"trained and calibrated; {named}{advice}"

    _for_each(names, train_one, config, "was not trained")


def _untrain(config: Path | None, only: str | None) -> None:
    """Loads no model, so it also clears a damaged one."""
    from recognd.recognition.fitted import trained_extractors, training_path

    state_dir = settings_of(config).state_dir
    names = [name for name in trained_extractors(state_dir) if only in (None, name)]
    if not names:
        click.echo(f"{only} has not been trained" if only else "No extractor has been trained")

    def untrain_one(name: str) -> str:
        training_path(state_dir, name).unlink()
        return "back to the model that it came with"

    _for_each(names, untrain_one, config, "was not reset")


def _calibrator(config: Path | None, only: str | None, *, afresh: bool = False) -> "Calibrator":
    from recognd.fitting.calibrate import Calibrator, stages_for

    return Calibrator(stages_for(settings_of(config), only), Progress, afresh=afresh)


def _for_each(
    names: Iterable[str], job: Callable[[str], str], config: Path | None, failure: str
) -> None:
    """One extractor's failure does not stop the others."""
    failed = False
    for name in names:
        try:
            click.echo(f"{name}: {job(name)}")
        except RecogndError as error:
            failed = True
            click.echo(f"recognd: {name} {failure}: {error}", err=True)
    reload_if_running(config)
    sys.exit(failed)


COMMANDS = [calibrate, train]
