"""Installations to measure, and a way to print what was found."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.people import is_set_aside
from recognd.capture.folders import people_in
from recognd_minifas import MiniFas
from recognd_onnx import SFACE
from recognd_yunet import MODEL as YUNET
from tests.support import Home

SETUPS = {
    "network": "YuNet and SFace",
    "liveness": "YuNet, SFace and liveness",
    "papers": "YuNet, the papers' extractors",
    "bare": "Haar, the papers' extractors",
}
FILES = {
    "network": (YUNET, SFACE),
    "liveness": (YUNET, SFACE, *MiniFas.downloads),
    "papers": (YUNET,),
    "bare": (),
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
        self.models = arguments.models.absolute()
        self.folder = folder
        self.clips = (arguments.clips or folder).absolute()
        self.clips.mkdir(exist_ok=True)
        self.indoors = people_in(self.data / "georgia-tech")

    @staticmethod
    def add_arguments(parser):
        parser.add_argument("data", type=Path, help="holds video/signers, georgia-tech and lfw-dev")
        parser.add_argument("models", type=Path, help="holds what `recognd models fetch` gets")
        parser.add_argument("--peers", type=Path, help="a Python that has face_recognition and cv2")
        parser.add_argument(
            "--clips", type=Path, help="keep the composed clips here, for next time"
        )

    @contextmanager
    def home(self, setup):
        with QuietHome(Path(tempfile.mkdtemp(dir=self.folder))) as home:
            (models := home.folder / "models").mkdir()
            for download in FILES[setup]:
                (models / download.file).symlink_to(self.models / download.file)
            home.base = 'models_dir = "models"\n'
            home.configure()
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

    def set_aside(self):
        return {name: files for name, files in self.indoors.items() if is_set_aside(name)}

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
