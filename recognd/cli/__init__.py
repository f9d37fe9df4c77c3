"""The `recognd` command. Each module in `commands` lists its own in `COMMANDS`.

Commands import what they need when they run, so that `--help` and `status` start quickly.
"""

import importlib
import io
import os
import pkgutil
import sys
import warnings
from pathlib import Path

import click

from recognd.cli import commands
from recognd.cli.output import fail, set_up_logging
from recognd.protocol.errors import RecogndError
from recognd.system.native import prepare_native_libraries


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--config",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="The settings. Default: $RECOGND_CONFIG, then ~/.config/recognd/recognd.toml, "
    "then /etc/recognd/recognd.toml.",
)
@click.version_option(package_name="recognd")
@click.pass_context
def cli(context: click.Context, config: Path | None) -> None:
    """Tell the other programs on this device who is in front of its cameras."""
    context.obj = config


for _module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
    for _command in importlib.import_module(_module.name).COMMANDS:
        cli.add_command(_command)


def main() -> None:
    prepare_native_libraries()
    set_up_logging()
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about odd metadata
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must never stop the output
    try:
        cli(prog_name="recognd")
    except RecogndError as error:
        fail(str(error))
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        fail(f"{where}{error.strerror or error}")
