"""These tests need the real networks and real faces: see the `assets` fixture."""

import pytest


@pytest.fixture(scope="session")
def photo(assets):
    """The path of a photo in georgia-tech, which has 15 each of 50 people."""
    return lambda person, number: assets / f"data/georgia-tech/s{person:02}/{number:02}.jpg"


@pytest.fixture
def home(assets, home):
    """An installation that has fetched its models."""
    home.configure(f'models_dir = "{assets}/models"\n')
    return home
