"""Installations to measure, and a way to print what was found."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from recognd.capture.folders import people_in
from recognd.recognition.stages import Stages
from recognd.settings.file import load_settings
from tests.support import Home

SETUPS = {
    "network": "YuNet, three extractors",
    "papers": "YuNet, the papers' extractors",
    "bare": "Haar, the papers' extractors",
}


class QuietHome(Home):
    base = ""

    def configure(self, toml=""):
        super().configure(self.base + toml)

    def report(self, process):
        pass


class Bench:
    def __init__(self, arguments, folder):
        self.data, self.peers = arguments.data.absolute(), arguments.peers
        self.models, self.network = arguments.models.absolute(), arguments.network.absolute()
        self.folder = folder
        self.clips = (arguments.clips or folder).absolute()
        self.clips.mkdir(exist_ok=True)
        self.indoors = people_in(self.data / "georgia-tech")

    @staticmethod
    def add_arguments(parser):
        parser.add_argument("data", type=Path, help="holds video/signers, georgia-tech and lfw-dev")
        parser.add_argument("models", type=Path, help="holds YuNet")
        parser.add_argument("network", type=Path, help="a 112x112 embedding network")
        parser.add_argument("--peers", type=Path, help="a Python that has face_recognition and cv2")
        parser.add_argument(
            "--clips", type=Path, help="keep the composed clips here, for next time"
        )

    @contextmanager
    def home(self, setup):
        with QuietHome(Path(tempfile.mkdtemp(dir=self.folder))) as home:
            if setup != "bare":
                home.base = f'models_dir = "{self.models}"\n'
            if setup == "network":
                home.base += f'[plugins.onnx]\nmodel = "{self.network}"\n'
            if setup == "papers":  # its default, in a process that has not loaded a network
                home.base += '[plugins.yunet]\nruntime = "opencv"\n'
            home.configure()
            if setup == "network" and "onnx" not in Stages(load_settings(home.config)).members:
                home.run("calibrate")  # SFace comes with its calibration
            yield home

    def tree(self, name, people):
        """Link {name: files} into a folder of people."""
        tree = Path(tempfile.mkdtemp(prefix=name, dir=self.folder))
        for person, files in people.items():
            (tree / person).mkdir()
            for file in files:
                (tree / person / file.name).symlink_to(file)
        return tree

    def enrol(self, home, people):
        home.run("enroll", "--force", "--tree", self.tree("enrol", people), status=None)

    def indoor_residents(self, count):
        return {name: files[:5] for name, files in list(self.indoors.items())[:count]}


def timed(job, repeats=1):
    """Return the median seconds that a job takes."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return sorted(times)[len(times) // 2]


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
