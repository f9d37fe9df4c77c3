import pytest

from recognd.plugin import Context
from recognd.vision.finder import Finder
from recognd_haar import Haar
from recognd_yunet import YuNet
from tests.vision.door import Door


@pytest.fixture(scope="session", params=[Haar, YuNet], ids=lambda detector: detector.name)
def finder(request, yunet_models):
    return Finder(request.param(Context(yunet_models)))


@pytest.fixture(scope="session")
def door(tmp_path_factory, yunet_models):
    return Door(tmp_path_factory.mktemp("door"), yunet_models)
