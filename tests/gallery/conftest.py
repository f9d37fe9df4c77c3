import pytest


@pytest.fixture(params=["running", "stopped"])
def either(request, home):
    """A home whose daemon is running, and then one whose daemon is not."""
    if request.param == "running":
        home.start()
    return home
