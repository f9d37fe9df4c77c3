"""The optional model files."""

import sys
from pathlib import Path

import click

from recognd.cli.access import reload_if_running, settings_of
from recognd.cli.output import Progress, json_option, print_json
from recognd.protocol.errors import RecogndError


@click.group()
def models() -> None:
    """List or download the model files that plugins can use."""


@models.command("list")
@json_option
@click.pass_obj
def list_models(config: Path | None, as_json: bool) -> None:
    """Show each file, and whether it is present, missing or damaged."""
    from recognd.host import downloads
    from recognd.host.loader import load_plugins

    folder = settings_of(config).models_dir
    for plugin, download in downloads.wanted(load_plugins()):
        path, state = folder / download.file, downloads.state_of(download, folder)
        if as_json:
            print_json({"plugin": plugin, "state": state, "path": str(path), **download._asdict()})
        else:
            click.echo(f"{plugin}: {path} is {state}\n  {download.url} ({download.licence})")


@models.command()
@click.argument("plugins", nargs=-1, metavar="[PLUGIN]...")
@click.pass_obj
def fetch(config: Path | None, plugins: tuple[str, ...]) -> None:
    """Download the missing files, calibrate what needs it, and put them to use.

    A file that fails does not stop the others.
    """
    from recognd.fitting.calibrate import Calibrator
    from recognd.host import downloads
    from recognd.host.loader import load_plugins
    from recognd.recognition.stages import Stages
    from recognd.settings.file import suggestion

    settings, installed = settings_of(config), load_plugins()
    owners = {plugin for plugin, _ in downloads.wanted(installed)}
    for name in set(plugins) - owners:
        raise RecogndError(f"no plugin called {name!r} has a download{suggestion(name, owners)}")
    failed = False
    for plugin, download in downloads.wanted(installed):
        if plugins and plugin not in plugins:
            continue
        if downloads.state_of(download, settings.models_dir) is downloads.State.PRESENT:
            click.echo(f"{download.file}: already present")
            continue
        progress = Progress(f"{download.file}, kB")
        try:
            downloads.fetch(download, settings.models_dir, progress)
            click.echo(f"{download.file}: fetched ({download.licence})")
        except RecogndError as error:
            failed = True
            progress.clear()
            click.echo(f"recognd: {download.file} was not fetched from {error}", err=True)

    stages = Stages(settings, installed, unfinished=True)
    calibrator = Calibrator(stages, Progress)
    for name in sorted(owners & stages.extractors.keys() - stages.members.keys()):
        try:
            calibrator.keep(name, calibrator.baseline(name))
            click.echo(f"{name}: calibrated on the sample faces")
        except RecogndError as error:
            failed = True
            click.echo(f"recognd: {name} is not calibrated: {error}", err=True)
    reload_if_running(config)
    stages = Stages(settings, installed, unfinished=True)
    extractors = ", ".join(stages.members) or "none"
    click.echo(f"In use: detector {stages.detector.name}; extractors {extractors}")
    sys.exit(failed)


COMMANDS = [models]
