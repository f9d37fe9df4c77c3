"""What waits for a rebuild of the templates, and what does not."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from recognd.daemon.routing import route_of
from recognd.engine.core import Engine
from recognd.protocol.people import Forget, Rename
from recognd.settings.file import load_settings
from recognd.vision.samples import sample_photo
from tests.docs.reader import start_with_ann_at_the_door
from tests.gallery.helpers import present, query
from tests.support import ANN, BOB, PATIENCE, wait_for

SLOW_REBUILD = """
import os, time
from recognd.gallery.templates import TemplateCache

make = TemplateCache._make

def slowly(*arguments):
    time.sleep(1.5 * os.path.exists(os.path.join(os.path.dirname(__file__), "slow")))
    return make(*arguments)

TemplateCache._make = slowly
"""


@pytest.fixture
def slow(home):
    """A file whose presence makes each photo of a rebuild slow."""
    (site := home.folder / "site").mkdir()
    (site / "sitecustomize.py").write_text(SLOW_REBUILD)
    return site / "slow"


def test_the_daemon_is_ready_during_a_rebuild_and_judges_nobody_until_it_is_over(home, slow):
    daemon = start_with_ann_at_the_door(home)
    daemon.terminate()
    daemon.wait()
    query(home, "DELETE FROM templates")
    slow.touch()
    home.start()
    status = wait_for(lambda: (now := home.control.status())["present"] and now)
    assert status["rebuilding"][1] == 5
    assert (status["people"], status["present"][0]["verdict"]) == (1, "unsure")
    slow.unlink()
    wait_for(lambda: present(home) == ["Ann"])


def test_forget_does_not_wait_for_a_reload(home, slow):
    start_with_ann_at_the_door(home)
    home.enroll("Bob", BOB)
    query(home, "DELETE FROM templates")
    slow.touch()
    with ThreadPoolExecutor() as pool:
        reload = pool.submit(home.control.reload)
        wait_for(lambda: home.control.status()["rebuilding"])
        home.control.forget("Ann")
        assert present(home) == [None] and not reload.done()
        slow.unlink()
        reload.result(PATIENCE)
    assert (present(home), home.control.status()["people"]) == ([None], 1)


@pytest.mark.parametrize("moment", [1, 2, 3])
def test_changes_at_any_photo_of_a_rebuild_reach_the_new_templates(home, control, moment):
    def meddle(done, total):
        if done == moment:
            while requests:
                request = requests.pop()
                route_of(request).answer(engine, request)

    for name, person in (("Ann", ANN), ("Bob", BOB)):
        for number in (1, 2):
            control.enroll(name, home.photo(person, number))
    query(home, "DELETE FROM templates")
    requests = [Forget("Ann"), Rename(old="Bob", new="Robert")]
    engine = Engine(load_settings(home.config), meddle)
    stages, matcher = engine.recogniser.stages, engine.recogniser.matcher
    [bob] = stages.finder.in_photo(sample_photo(BOB, 1))
    assert (len(matcher), matcher.match(stages.extract([bob.pixels])).person.name) == (1, "Robert")
    assert query(home, "SELECT count(DISTINCT photo) FROM templates") == [(2,)]
