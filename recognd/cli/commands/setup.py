"""Setting recognd up, and finding out what is wrong with it."""

import logging
from pathlib import Path

import click

from recognd.cli.access import is_running, settings_of
from recognd.cli.output import count, json_option, print_json
from recognd.protocol.status import who_decides


@click.group("config")
def config_group() -> None:
    """Work with the settings file."""


@config_group.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, readable=False))
@click.pass_obj
def check(config: Path | None, file: Path | None) -> None:
    """Say whether the daemon and its bridges would start with the settings, or those in FILE.

    Loads the plugins and models, opens no camera or connection, and leaves a running daemon alone.
    """
    from recognd.bridges.preflight import check_bridges
    from recognd.capture.addresses import shown
    from recognd.daemon.preflight import check_all
    from recognd.settings.locations import find_config

    path = file or config or find_config()
    settings = settings_of(path)
    unread = check_bridges(settings)
    stages = check_all(settings, is_running(settings))
    click.echo(f"{path or 'No settings file, so the defaults'}: OK")
    click.echo(f"Detector: {stages.detector.name}")
    click.echo(f"Extractors: {', '.join(stages.members) or 'none, so nobody would be named'}")
    if stages.deciding:
        click.echo(f"  {who_decides(stages.deciding, list(stages.members))}")
    click.echo(f"False accept rate: {settings.recognition.false_accept_rate:g}")
    cameras = (f"{name} ({shown(camera.source)})" for name, camera in settings.cameras.items())
    click.echo(f"Cameras: {', '.join(cameras) or 'none'}")
    for credential in unread:
        click.echo(f"Not checked: the credential {credential!r}, which cannot be read from here")


@click.command()
@json_option
@click.pass_obj
def doctor(config: Path | None, as_json: bool) -> None:
    """Answer "why was I not recognised?", and say what to do next.

    Works with the daemon running or stopped. Exits with 1 if it finds a problem.
    """
    from recognd.doctor import Level, examine

    logging.disable(logging.WARNING)  # the findings say it all
    problems = 0
    for finding in examine(config):
        problems += finding.level is Level.PROBLEM
        if as_json:
            print_json(finding._asdict())
            continue
        colour = {Level.OK: "green", Level.HINT: "yellow", Level.PROBLEM: "red"}[finding.level]
        click.echo(f"{click.style(f'{finding.level:8}', colour)}{finding.topic}: {finding.fact}")
        if finding.advice:
            click.echo(f"{'':8}-> {finding.advice}")
    if not as_json:
        click.echo(f"\n{count(problems, 'problem') if problems else 'No problem'} found.")
    if problems:
        raise SystemExit(1)


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path, dir_okay=False))
@click.pass_obj
def keys(config: Path | None, file: Path | None) -> None:
    """Make a secret key for events over the network, and print its public key.

    With FILE, a client's key; without, the daemon's own. A key that exists is never replaced.
    """
    import zmq

    from recognd.system.keys import create_secret_key, read_secret_key

    path = file or settings_of(config).server_key_file
    if not path.exists():
        create_secret_key(path)
        click.echo(f"Wrote a new secret key to {path}", err=True)
    public_key = zmq.curve_public(read_secret_key(path))
    use = "Add it to allowed_keys under [network]" if file else "Give it to each client"
    click.echo(f"This is its public key. {use}:", err=True)
    click.echo(public_key.decode())


COMMANDS = [config_group, doctor, keys]
