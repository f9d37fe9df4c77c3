import shutil
from pathlib import Path

import pytest

from tests.support import Home

SOURCE = Path(__file__).with_name("moody.py").read_text()


class Moody:
    """Installs the plugins of moody.py in a home, and tells them when to misbehave."""

    def __init__(self, home):
        self._home = home
        home.install_plugin("moody", SOURCE)
        self.configure()

    def configure(self, toml="", detector="eyes", extractors='["pixels"]'):
        recognition = f'[recognition]\ndetector = "{detector}"\nextractors = {extractors}\n'
        self._home.configure(f"{recognition}false_accept_rate = 0.1\n{toml}")

    def __call__(self, mood):
        draft = self._home.folder / "mood"
        draft.write_text(mood)
        draft.replace(self._home.folder / "site" / "mood")

    def shorten(self, module, **limits):
        """Lower a time limit in this home's processes, so that a test need not sit it out."""
        script = f"import {module} as module\nvars(module).update({limits})\n"
        with (self._home.folder / "site" / "sitecustomize.py").open("a") as file:
            file.write(script)


@pytest.fixture(scope="session")
def calibration(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("calibration")) as home:
        Moody(home)
        home.run("calibrate")
    return home.state_dir


@pytest.fixture
def moody(home):
    return Moody(home)


@pytest.fixture
def calibrated(home, moody, calibration):
    shutil.copytree(calibration, home.state_dir)
