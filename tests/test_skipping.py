"""What RECOGND_TESTS_MUST_RUN makes of a skip, in a pytest of its own under a copy of conftest."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPS = {
    "test_call.py": "def test(): pytest.skip('absent')",
    "test_mark.py": "@pytest.mark.skipif(True, reason='absent')\ndef test(): pass",
    "test_import.py": "pytest.importorskip('absent')",
    "folder/conftest.py": "pytest.importorskip('absent')",
}
ALLOWED = {
    "test_assets.py": "def test(assets): pass",
    "test_xfail.py": "@pytest.mark.xfail\ndef test(): assert False",
}


@pytest.mark.parametrize(
    ("must_run", "status", "summary"),
    [("", 0, "5 skipped, 1 xfailed in"), ("1", 1, "1 failed, 1 skipped, 1 xfailed, 3 errors in")],
)
def test_a_skip_fails_only_where_every_test_must_run(tmp_path, must_run, status, summary):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "folder").mkdir()
    for name, source in (SKIPS | ALLOWED).items():
        (tmp_path / name).write_text(f"import pytest\n{source}\n")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"RECOGND_TESTS_MUST_RUN": must_run, "RECOGND_TESTS_ASSETS": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode == status, result.stdout
    assert result.stdout.splitlines()[-1].startswith(summary), result.stdout
