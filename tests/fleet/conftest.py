import pytest

from recognd.demo.postgres import Cluster, find_programs
from recognd.protocol.errors import Unavailable
from tests.capture.conftest import certificates
from tests.fleet.devices import Database, Device

__all__ = ["certificates"]


@pytest.fixture(scope="session")
def cluster():
    try:
        find_programs()
    except Unavailable as error:
        pytest.skip(str(error))
    # The machine does not crash, so what the server has written outlasts it without an fsync.
    with Cluster("fsync = off\nshared_buffers = 16MB") as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_database(cluster):
    return Database(cluster)


@pytest.fixture
def database(shared_database):
    """An empty one."""
    shared_database.query("DROP SCHEMA IF EXISTS recognd CASCADE")
    return shared_database


@pytest.fixture
def new_device(database, tmp_path):
    devices = []

    def new_device(name, options=None, **more):
        devices.append(Device(tmp_path / name, options or database.admin, **more))
        return devices[-1]

    yield new_device
    for device in devices:
        device.hang_up()
        device.stop()


@pytest.fixture
def front(new_device):
    return new_device("front").sync()


@pytest.fixture
def back(new_device):
    return new_device("back").sync()
