import argparse
import tempfile
from pathlib import Path

from recognd.system.native import prepare_native_libraries

PARTS = ("cpu", "live", "jobs")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.add_argument("data", type=Path, help="holds video/signers, georgia-tech and lfw-dev")
    parser.add_argument("models", type=Path, help="holds YuNet")
    parser.add_argument("network", type=Path, help="a 112x112 embedding network")
    parser.add_argument("--peers", type=Path, help="a Python that has face_recognition and cv2")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--clips", type=Path, help="keep the composed clips here, for next time")
    arguments = parser.parse_args()

    prepare_native_libraries()
    from benchmarks.speed import cpu, jobs, live
    from benchmarks.speed.bench import Bench

    with tempfile.TemporaryDirectory(prefix="recognd-") as folder:
        bench = Bench(arguments, Path(folder))
        for name in arguments.only or PARTS:
            {"cpu": cpu, "live": live, "jobs": jobs}[name].run(bench)


main()
