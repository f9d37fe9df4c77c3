"""The bridge to webhooks."""

from pathlib import Path

import click

from recognd.cli.access import settings_of


@click.command()
@click.option("--new-secret", is_flag=True, help="Print a new signing secret, and exit.")
@click.pass_obj
def webhooks(config: Path | None, new_secret: bool) -> None:
    """Post events to other programs, as signed webhooks.

    It runs beside the daemon until stopped. Each [webhooks.NAME] table of the settings names a
    receiver.
    """
    from recognd.bridges.webhooks import main, signing

    if new_secret:
        click.echo(signing.new_secret())
    else:
        main.run(settings_of(config))


COMMANDS = [webhooks]
