import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import program

SYSTEMD = Path(__file__).parents[2] / "systemd"
each_unit = pytest.mark.parametrize("unit", sorted(path.name for path in SYSTEMD.glob("*.service")))


def run(name, *arguments):
    result = subprocess.run([program(name), *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@each_unit
def test_systemd_understands_every_line(unit, tmp_path):
    text = (SYSTEMD / unit).read_text().replace("/opt/recognd/bin/recognd", sys.executable)
    (tmp_path / unit).write_text(text)
    run("systemd-analyze", "verify", "--recursive-errors=no", tmp_path / unit)


@each_unit
def test_exposure_is_at_most_2(unit):
    report = run("systemd-analyze", "security", "--offline=yes", SYSTEMD / unit)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


def test_sysusers_makes_every_account_that_the_units_name(tmp_path):
    (tmp_path / "etc").mkdir()
    run("systemd-sysusers", "--root", tmp_path, SYSTEMD / "recognd.sysusers")
    groups = re.findall(r"^[\w-]+", (tmp_path / "etc/group").read_text(), re.MULTILINE)
    units = "".join(path.read_text() for path in SYSTEMD.glob("*.service"))
    named = " ".join(re.findall(r"^(?:User|\w*Groups?)=(?!yes)(.+)", units, re.MULTILINE)).split()
    assert set(named) == {*groups, "video"}
