"""A real daemon whose wall clock is wrong for a moment."""

import time
from datetime import date, timedelta

from recognd.access.login import Login
from recognd.system.clock import DAY
from tests.gallery.helpers import enroll, named
from tests.history.helpers import DOORS, come, who_came
from tests.support import ANN, wait_for

CLOCK = """
    import pathlib, time

    fast, true_time = pathlib.Path(__file__).with_name("fast"), time.time
    time.time = lambda: true_time() + 31 * 86400 * fast.exists()
"""


def test_a_month_gained_at_a_start_or_later_loses_no_visit_and_no_guest(home):
    home.install_plugin("wrong_clock", CLOCK)
    (home.folder / "site/sitecustomize.py").write_text("import wrong_clock")
    fast = home.folder / "site/fast"
    home.configure(DOORS)
    daemon = home.start()
    enroll(home.control, "Ann", ANN)
    home.control.edit("Ann", valid_until=date.today() + timedelta(2))
    come(home, ANN)
    daemon.terminate()
    daemon.wait()

    fast.touch()
    home.start()
    assert who_came(home) == []
    for _ in range(2):
        fast.touch()
        wait_for(lambda: named(home.control, ANN) is None)
        fast.unlink()
        wait_for(lambda: named(home.control, ANN) == "Ann")
        assert who_came(home) == ["Ann"]


def test_a_link_from_a_fast_clock_does_not_last_a_month(tmp_path, monkeypatch):
    login, now = Login(tmp_path), time.time()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now + 31 * DAY)
        link = login.link_token("Ann")
        assert login.open_session(link)
    assert not login.open_session(link)
