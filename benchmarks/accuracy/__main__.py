"""Measure the shipped calibrations on the people who were set aside.

python -m benchmarks.accuracy DATA MODELS_DIR [PART]...
"""

from pathlib import Path

import click

from recognd.system.native import prepare_native_libraries

EXISTING = click.Path(exists=True, path_type=Path)
PARTS = ("stills", "conditions", "gallery", "haar", "visits", "door")


@click.command(help=__doc__)
@click.argument("data", type=EXISTING)
@click.argument("models_dir", type=EXISTING)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--tuning", is_flag=True, help="Use the other people, and only the conditions in view."
)
@click.option("--peers", type=EXISTING, help="A Python that has cv2.face and face_recognition.")
def main(data: Path, models_dir: Path, parts: tuple[str, ...], tuning: bool, peers: Path | None):
    prepare_native_libraries()
    from benchmarks import people
    from benchmarks.accuracy import conditions, door, stills, visits
    from benchmarks.accuracy.bench import CHILDREN, PAINTERS, Bench
    from benchmarks.accuracy.peers import print_peers

    parts = parts or PARTS
    yunet, haar = (Bench(data, models_dir, name, not tuning) for name in people.DETECTORS)
    painted = [name for name, each in PAINTERS.items() if each in conditions.IN_VIEW or not tuning]
    hard = [CHILDREN, "fgnet", "upside down", *painted]
    if "stills" in parts:
        stills.print_verdicts(yunet, list(stills.ORDINARY))
        stills.print_verdicts(yunet, [*stills.ORDINARY, "frmdb"], photos=1)
        stills.print_alarms(yunet)
        stills.print_fusion(yunet)
    if "conditions" in parts:
        stills.print_verdicts(yunet, hard)
        stills.print_verdicts(yunet, hard, photos=1)
        stills.print_ablation(yunet, hard)
        stills.print_mismatched(yunet, hard[2:])
    if "gallery" in parts:
        stills.print_relatives(yunet)
        stills.print_enrolment(yunet)
    if "haar" in parts:
        stills.print_verdicts(haar, [*stills.ORDINARY[:2], CHILDREN, *painted])
    if "visits" in parts:
        visits.print_visits(yunet, ["georgia-tech", "upside down"], models_dir)
        visits.print_repeated_looks(yunet, list(stills.ORDINARY[:2]))
        for bench in (yunet, haar):
            visits.print_dissolves(bench, models_dir)
    if "door" in parts:
        door.print_door(data / "door", models_dir)
    if peers:
        print_peers(yunet, peers)


main()
