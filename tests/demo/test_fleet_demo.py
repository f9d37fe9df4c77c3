import pytest

from recognd.demo.postgres import find_programs
from recognd.protocol.errors import Unavailable


def test_the_fleet_demo_names_and_forgets_at_the_other_device(home):
    try:
        find_programs()
    except Unavailable as error:
        pytest.skip(str(error))
    steps = home.run("demo", "--fleet").stdout.split("$ recognd ")[1:]
    unknown, _, submitted, history, devices, _, forgotten, erased = steps
    assert "Ann" in submitted and "Ann" not in unknown + forgotten + erased
    assert "back/door" in history and "Ann" in history
    assert devices.count("read-write") == 2
