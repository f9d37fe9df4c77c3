"""Listing, starting and checking plugins."""

import logging
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from recognd.cli.access import settings_of
from recognd.cli.output import json_option, print_json
from recognd.cli.table import table_lines


@click.group(invoke_without_command=True)
@click.pass_context
def plugins(context: click.Context) -> None:
    """List plugins, start a new one, or check one."""
    logging.getLogger("recognd.host.guard").disabled = True  # these commands report each fault
    if context.invoked_subcommand is None:
        context.invoke(list_plugins)


@plugins.command("list")
@json_option
@click.pass_obj
def list_plugins(config: Path | None, as_json: bool = False) -> None:
    """Show each plugin's origin, version and state, and why any is unusable."""
    from recognd.doctor.inventory import inventory
    from recognd.host.loader import load_plugins

    with redirect_stdout(sys.stderr):  # whatever plugins print
        entries = list(inventory(settings_of(config), load_plugins()))
    if as_json:
        for entry in entries:
            print_json(entry._asdict())
        return
    rows = [["Name", "Kind", "Origin", "State"]]
    for name, kind, origin, version, state, reason in entries:
        rows.append(
            [name, kind or "?", f"{origin} {version}", f"{state}: {reason}" if reason else state]
        )
    click.echo("\n".join(table_lines(rows)))


@plugins.command()
@click.argument("name")
@click.option(
    "--dir",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="The package's own folder. Default: ./recognd-NAME.",
)
@click.option("--kind", type=click.Choice(["extractor", "liveness"]), default="extractor")
def new(name: str, folder: Path | None, kind: str) -> None:
    """Write an installable package with a working plugin called NAME, and its tests."""
    from recognd.host.loader import load_plugins
    from recognd.host.scaffold import write_package

    folder = (folder or Path(f"recognd-{name}")).absolute()
    write_package(name, folder, load_plugins(), kind)
    install = shlex.join([sys.executable, "-m", "pip", "install", "--editable", str(folder)])
    steps = [install, f"recognd plugins check {name}", "recognd calibrate"]
    click.echo(f"Wrote {folder}. Next:")
    for step in steps if kind == "extractor" else steps[:2]:
        click.echo(f"  {step}")
    click.echo("  recognd run    # or restart the daemon, if it is running")
    if kind == "extractor":
        click.echo(
            f'To have it decide alone, put extractors = ["{name}"] under [recognition] in the '
            "settings."
        )


@plugins.command()
@click.argument("name")
@click.pass_obj
def check(config: Path | None, name: str) -> None:
    """Check that a plugin behaves as recognd needs, and report its speed and accuracy.

    For a source, NAME is what a camera's `source` would be, such as picamera:0. A runtime may be
    given its device in the same way, such as openvino:gpu.
    """
    from recognd.conformance import checks
    from recognd.host.loader import load_plugins
    from recognd.host.options import context_for
    from recognd.host.runtimes import placed, placement_of
    from recognd.plugin import Runtime

    name, _, address = name.partition(":")
    settings, factory = settings_of(config), checks.installed(name)
    with placed(None if issubclass(factory, Runtime) else placement_of(settings, load_plugins())):
        report = checks.check(factory, context_for(settings, name), address, _passed)
    click.echo(report.summary)


def _passed(check: str) -> None:
    click.echo(f"ok  {check}")


COMMANDS = [plugins]
