import argparse
import importlib
import tempfile
from pathlib import Path

from recognd.system.native import prepare_native_libraries

PARTS = ("cpu", "whole", "live", "dozing", "stills", "jobs")


def main():
    prepare_native_libraries()
    from benchmarks.speed.bench import Bench

    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    Bench.add_arguments(parser)
    parser.add_argument("--only", choices=PARTS, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="recognd-") as folder:
        bench = Bench(arguments, Path(folder))
        for name in arguments.only or PARTS:
            importlib.import_module(f"benchmarks.speed.{name}").run(bench)


main()
