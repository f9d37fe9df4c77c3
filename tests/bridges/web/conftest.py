import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from recognd.cli.offline import OfflineControl
from recognd.demo.clip import Appearance
from recognd.settings.file import load_settings
from tests.bridges.web.callers import Caller
from tests.bridges.web.console import Console, launch_chromium
from tests.fleet.conftest import cluster, database, new_device, shared_database  # noqa: F401
from tests.gallery.helpers import enroll
from tests.history.helpers import DOORS
from tests.support import ANN, BOB, PATIENCE, Home, wait_for

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def household():
    """A daemon that a module's tests share: Ann and Bob are enrolled, and Ann is at the door."""
    with tempfile.TemporaryDirectory(prefix="recognd-") as folder, Home(Path(folder)) as home:
        home.configure(home.film([Appearance(ANN, 1, 0, 2, 320, 320)], 2))
        home.start()
        for name, person in (("Ann", ANN), ("Bob", BOB)):
            for number in range(1, 6):
                home.control.enroll(name, home.photo(person, number))
        wait_for(lambda: any(visit["name"] for visit in home.control.visitors()))
        home.console = Console(home)
        yield home


@pytest.fixture(scope="session")
def staff(tmp_path_factory):
    """A state_dir to copy."""
    home = Home(tmp_path_factory.mktemp("staff"))
    with closing(OfflineControl(load_settings(home.config))) as control:
        for name, person in (("Ann", ANN), ("Bob", BOB)):
            enroll(control, name, person, range(1, 6))
    return home.state_dir


@pytest.fixture
def office(home, staff):
    """A daemon of the test's own, with push cameras. Ann and Bob are enrolled; nobody has come."""
    shutil.copytree(staff, home.state_dir)
    home.configure(DOORS + "[history]\npictures = true\n")
    home.start()
    home.console = Console(home)
    return home


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    return launch_chromium(playwright)


@pytest.fixture
def page(browser):
    """A fresh page. A script error, a breach of the CSP or an outside request fails the test."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE * 1000)
        page, errors = context.new_page(), []
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield page
    assert [error for error in errors if not error.startswith("Failed to load resource")] == []
    assert all(url.startswith("http://127.0.0.1:") for url in page.requested)


@pytest.fixture(scope="module")
def site(staff):
    """A daemon with push cameras that a module's tests share, and a `caller` with every scope."""
    with tempfile.TemporaryDirectory(prefix="recognd-") as folder, Home(Path(folder)) as home:
        shutil.copytree(staff, home.state_dir)
        home.configure(DOORS + "[history]\npictures = true\n")
        home.console = Console(home)
        home.start()
        home.caller = Caller(home, "tests")
        yield home
        assert "Traceback" not in home.console.process.log.read_text()
