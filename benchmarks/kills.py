"""Kill recognd at random moments during enrolment, and look for every photo that it acknowledged.

python -m benchmarks.kills [--kills 200]
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from recognd.gallery.enrolment import digest_of
from recognd.gallery.store import Gallery
from recognd.vision.samples import PEOPLE, PHOTOS, sample_photo
from tests.support import Home

PHOTOS_PER_ROUND = 40
LONGEST_DELAY = 0.25
LONGEST_COMMIT = 0.004


def new_photos(folder: Path, dice: random.Random) -> dict[str, str]:
    """Write photos that no round has seen before, and return their digests by file."""
    person, noise = dice.choice(PEOPLE), np.random.default_rng(dice.getrandbits(32))
    digests = {}
    for number in range(PHOTOS_PER_ROUND):
        photo = sample_photo(person, dice.choice(PHOTOS))
        photo = cv2.add(photo, noise.integers(0, 3, photo.shape, np.uint8))
        cv2.imwrite(file := str(folder / f"{number}.png"), photo)
        digests[file] = digest_of(photo)
    return digests


def kill_during_enrolment(
    home: Home, name: str, files: list[str], through_daemon: bool, aimed: bool, dice: random.Random
) -> list[str]:
    """Return the files that were acknowledged before the process with the gallery was killed."""
    journal = home.state_dir / "gallery.db-journal"
    daemon = home.start() if through_daemon else None
    arguments = [*home.command, "enroll", "--json", "--force", name, *files]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as command:
        lines = [command.stdout.readline()]  # start-up is over
        time.sleep(dice.uniform(0, LONGEST_DELAY))
        if aimed:  # commits are brief, so chance alone would seldom hit one
            while not journal.exists() and command.poll() is None:
                time.sleep(0.0001)
            time.sleep(dice.uniform(0, LONGEST_COMMIT) * dice.random())
        victim = daemon or command
        victim.kill()
        victim.wait()
        lines += command.stdout.readlines()
    if len(lines) == len(files):
        sys.exit("the enrolment was over before the kill; raise PHOTOS_PER_ROUND")
    return [verdict["file"] for verdict in map(json.loads, lines) if "added" in verdict]


def stored(home: Home) -> set[tuple[str, str]]:
    """Read a copy, so that recovering the real file is left to the next round's recognd."""
    with tempfile.TemporaryDirectory() as folder:
        for file in home.state_dir.glob("gallery.db*"):
            shutil.copy(file, folder)
        with closing(Gallery(Path(folder, "gallery.db"), writable=False)) as gallery:
            gallery.check()
            people = gallery.everyone()
            return {(who.name, digest) for who in people for digest in gallery.digests(who)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    dice, tally = random.Random(options.seed), Counter()
    acknowledged, lost = set(), set()
    with tempfile.TemporaryDirectory() as folder, Home(Path(folder)) as home:
        home.report = lambda process: None
        for number in range(options.kills):
            name, digests = f"round {number}", new_photos(home.folder, dice)
            through_daemon, aimed = number % 2 == 0, number % 4 >= 2
            files = kill_during_enrolment(home, name, list(digests), through_daemon, aimed, dice)
            acknowledged |= {(name, digests[file]) for file in files}
            tally["daemon kills" if through_daemon else "command kills"] += 1
            tally["kills within a transaction"] += any(home.state_dir.glob("*-journal"))
            lost |= acknowledged - stored(home)
            print(f"{number + 1} kills, {len(lost)} lost", file=sys.stderr)
    print(json.dumps({**tally, "acknowledged": len(acknowledged), "lost": len(lost)}))
    sys.exit(1 if lost or not acknowledged else 0)


if __name__ == "__main__":
    main()
