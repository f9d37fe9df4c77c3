"""Whole processes on a long clip, so that start-up counts."""

import json
import resource
import subprocess
import sys

from benchmarks.speed import peers
from benchmarks.speed.bench import heading, row
from benchmarks.speed.clips import Walk, film, joined

ROUNDS = {(640, 480): 4, (1920, 1080): 1}
RESIDENTS = 10


def run(bench):
    visitors = bench.set_aside()
    columns = (
        "Seconds of video",
        "Decoding, CPU s",
        "recognd replay",
        "x decoding",
        "Named",
        "Wrong",
    )
    heading("A visit every four seconds, start-up included", "", *columns)
    with bench.home("network") as home:
        residents = list(visitors)[:RESIDENTS]
        bench.enrol(home, {name: visitors[name][:5] for name in residents})
        for size, rounds in ROUNDS.items():
            cast = list(visitors) * rounds
            clip = joined(
                bench.folder / f"visits-{size[1]}.mp4",
                [_visit(bench, name, visitors[name], size) for name in cast],
            )
            decoding = min(_cpu(_decoder(decode, clip))[0] for decode in peers.DECODERS)
            seconds, output = _cpu([*home.command, "replay", "--json", clip])
            events = [json.loads(line) for line in output.splitlines()]
            named = {
                (int(e["time"] // 4), e["name"])
                for e in events
                if e["type"] == "identity" and e["name"]
            }
            right = sum(cast[visit] == name for visit, name in named)
            row(
                "{}x{}".format(*size),
                4 * len(cast),
                *(f"{figure:.2f}" for figure in (decoding, seconds, seconds / decoding)),
                f"{right} of {RESIDENTS * rounds}",
                len(named) - right,
            )


def _visit(bench, name, files, size):
    return film(bench.clips / f"four-{name}-{size[1]}.mp4", [Walk(files[8], 0.55, 3.05)], 4, size)


def _decoder(decode, clip):
    script = f"import sys; from benchmarks.speed.peers import *; {decode.__name__}(sys.argv[1])"
    return [sys.executable, "-c", script, clip]


def _cpu(command):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    output = subprocess.check_output(command, text=True)
    return used() - before, output
