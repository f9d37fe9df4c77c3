import pytest

from tests.bridges.mqtt.mosquitto import Mosquitto


@pytest.fixture
def broker(tmp_path):
    """A broker that has its ports, but has not been started."""
    broker = Mosquitto(tmp_path)
    yield broker
    broker.kill()
