"""That the package under test is the wheel's, and no checkout's. Only .ci/wheel runs this."""

import sys
from pathlib import Path

import recognd

TELLTALE = """
    import pathlib, recognd
    pathlib.Path(__file__).with_name("origin").write_text(recognd.__file__)
"""


def test_the_tests_import_the_installed_package():
    assert Path(recognd.__file__).is_relative_to(sys.prefix)


def test_daemons_import_the_installed_package(home):
    home.install_plugin("telltale", TELLTALE)
    home.start()
    assert Path((home.folder / "site/origin").read_text()).is_relative_to(sys.prefix)
