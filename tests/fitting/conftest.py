from pathlib import Path

import pytest


@pytest.fixture
def lab(home):
    """A home with quick plugins of its own, in which `thumbnail` is not yet calibrated."""
    home.install_plugin("test_plugins", Path(__file__).with_name("plugins.py").read_text())
    home.configure('[recognition]\ndetector = "portraits"\nextractors = ["thumbnail"]')
    return home
