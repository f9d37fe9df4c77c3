"""`recognd plugins new`. tests/docs/test_plugins_page.py installs and uses what it writes."""

import runpy
import subprocess
import sys
import tomllib

import pytest

from recognd.host.loader import load_plugins
from recognd.host.scaffold import write_package
from recognd.protocol.errors import RecogndError


@pytest.mark.parametrize("name", ["x", "My-Face_2", "class", "options", "numpy"])
def test_the_name_becomes_an_extractor_and_an_entry_point(name, tmp_path):
    write_package(name, tmp_path, load_plugins())
    project = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]
    module = project["entry-points"]["recognd"][name]
    [extractor] = runpy.run_path(tmp_path / "src" / module / "__init__.py")["recognd_extractors"]()
    assert extractor.name == name
    assert project["dependencies"] == []


@pytest.mark.parametrize(
    "name",
    [
        *("", "2d", "a b", "../x", 'a"b', "$name", "x\n", "é", "x-", "x" * 33),
        *("auto", "lfa", "LFA", "haar", "subspace"),
    ],
)
def test_a_bad_or_taken_name_writes_nothing(name, tmp_path):
    with pytest.raises(RecogndError, match=r"cannot be a plugin's name|already taken"):
        write_package(name, tmp_path / "package", load_plugins())
    assert list(tmp_path.iterdir()) == []


def test_a_liveness_check_is_written_with_tests_that_pass(home):
    folder = home.folder / "frame"
    assert (
        "calibrate"
        not in home.run("plugins", "new", "frame", "--kind", "liveness", "--dir", folder).stdout
    )
    home.install_plugin("recognd_frame", (folder / "src/recognd_frame/__init__.py").read_text())
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", folder / "tests"]
    assert "2 passed" in subprocess.check_output(command, env=home.env, cwd=folder, text=True)


def test_nothing_is_overwritten(home):
    folder = home.folder / "my package"
    folder.mkdir()
    (folder / "README.md").write_text("mine")
    refusal = home.run("plugins", "new", "myface", "--dir", folder, status=1).stderr
    assert "README.md exists" in refusal
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("README.md", "mine")]
