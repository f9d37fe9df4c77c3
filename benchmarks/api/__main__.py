import argparse
import os
from pathlib import Path

from recognd.system.native import prepare_native_libraries


def main():
    environment = dict(os.environ)  # DeepFace is not held to recognd's single threads
    prepare_native_libraries()
    from benchmarks.api.measures import run

    parser = argparse.ArgumentParser(prog="python -m benchmarks.api")
    parser.add_argument("data", type=Path, help="holds georgia-tech and lfw-dev")
    parser.add_argument("models", type=Path, help="holds YuNet and SFace")
    parser.add_argument("--deepface", type=Path, help="a Python with deepface[api,tensorflow]")
    parser.add_argument("--only", choices=("overhead", "peers", "crowd"), action="append")
    parser.add_argument("--visits", type=int, default=40, help="for the crowd: up to 100")
    arguments = parser.parse_args()
    run(arguments, environment)


main()
