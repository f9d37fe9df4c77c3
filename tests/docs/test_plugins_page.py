"""The example plugins in the manual work, and so do its five commands."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from recognd.client import NotRunning
from recognd.host.loader import Plugins
from recognd.plugin import Extractor, LivenessCheck, Runtime, Source
from recognd.plugin.testing import check_plugin
from tests.docs import reader
from tests.docs.blocks import PAGES, ROOT, blocks_in, plugin_in
from tests.support import ANN, wait_for

EXAMPLES = [block for page in PAGES for block in blocks_in(page) if block.kind == "python plugin"]


@pytest.mark.parametrize("block", EXAMPLES, ids=str)
def test_example_plugin_passes_its_checks(block, home):
    plugins = Plugins()
    plugins.register(plugin_in(block))
    [factory] = plugins.factories
    if issubclass(factory, Source):
        reader.furnish(home)
        assert check_plugin(factory, address=str(home.folder / "ann")).figures["width"] == 92
    elif issubclass(factory, LivenessCheck | Runtime):
        assert "milliseconds" in check_plugin(factory).figures
    else:
        figure = "rank_1" if issubclass(factory, Extractor) else "found"
        assert check_plugin(factory).figures[figure] > 0.8


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def environment_with_recognd(folder):
    """Make a venv that borrows the installed packages, and keeps what is added to itself."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [site] = folder.glob("lib/*/site-packages")
    borrowed = sysconfig.get_path("purelib")
    (site / "borrowed.pth").write_text(f"import site; site.addsitedir({borrowed!r})\n")
    for program in ("pip", "recognd"):
        write_program(folder / "bin" / program, f'exec python -m {program} "$@"')
    return folder / "bin"


def test_five_commands_lead_from_nothing_to_a_name_through_a_new_plugin(home):
    commands, selection = (block.code for block in blocks_in(ROOT / "docs/plugins.md")[:2])
    assert commands.startswith("recognd plugins new myface") and commands.count("\n") <= 5
    home.enroll("Ann", ANN)
    home.configure(home.film(reader.ANN_AT_THE_DOOR, seconds=2))
    programs = environment_with_recognd(home.folder / "venv")
    write_program(programs / "edit", 'echo "$SELECTION" >> "$RECOGND_CONFIG"')

    def names_ann():
        assert shell.poll() is None, shell.errors.read_text()
        try:
            status = home.control.status()
        except NotRunning:
            return None
        return [visit["name"] for visit in status["present"]] == ["Ann"] and status

    # pip keeps its own settings, which say where to get the package's build tool.
    env = {"PATH": f"{programs}:{home.env['PATH']}", "HOME": str(Path.home())}
    env |= {"EDITOR": "edit", "SELECTION": selection}
    with reader.running(home, "bash", "-ec", commands, env=env) as shell:
        assert wait_for(names_ann, reader.SECONDS_PER_SCRIPT)["extractors"] == ["myface"]

    own_tests = [programs / "python", "-m", "pytest", "-q"]
    subprocess.run(own_tests, cwd=home.folder / "recognd-myface", check=True)
