"""Trying recognd without a camera."""

from pathlib import Path

import click


@click.command()
@click.option(
    "--picture",
    type=click.Path(path_type=Path, dir_okay=False),
    default="demo.png",
    show_default=True,
    help="Where to leave the annotated picture.",
)
@click.option("--fleet", is_flag=True, help="Show two devices in step instead. Needs PostgreSQL.")
def demo(picture: Path, fleet: bool) -> None:
    """See it work on sample faces, with no camera.

    Your own settings and gallery are not touched.
    """
    from recognd.demo.fleet import run_fleet_demo
    from recognd.demo.show import run_demo

    if fleet:
        run_fleet_demo()
    else:
        run_demo(picture)


COMMANDS = [demo]
