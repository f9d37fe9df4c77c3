from contextlib import closing

import pytest

from recognd.cli.offline import OfflineControl
from recognd.settings.file import load_settings


@pytest.fixture(params=["running", "stopped"])
def either(request, home):
    """A home whose daemon is running, and then one whose daemon is not."""
    if request.param == "running":
        home.start()
    return home


@pytest.fixture
def control(home):
    """What commands use while the daemon is stopped, without the cost of a process for each."""
    with closing(OfflineControl(load_settings(home.config))) as control:
        yield control
