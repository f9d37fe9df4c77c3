"""What a caller who comes back is told, and what not."""

import asyncio
import re
import time
from dataclasses import replace

import pytest

from recognd.bridges.web import feed as module
from recognd.bridges.web.daemon import Lane
from recognd.bridges.web.feed import MAX_AGE, Feed, Wanted
from recognd.client import GalleryChange, Identity, RecogndError


def identity(name, age=0):
    facts = "door", f"visit-{name}", "known", name, name.lower(), 9.0, [0, 0, 9, 9]
    return Identity(*facts, time=time.time() - age)


def told(happen):
    """Return the names and gaps that a caller gets who was away while something happened."""

    async def reconnect():
        feed, wanted = Feed(None), Wanted(type=["identity"])
        greeting = await anext(feed.stream(None, wanted, lambda: True))
        happen(feed)
        stream = feed.stream(re.search(r"id: (\S+)", greeting.decode())[1], wanted, lambda: True)
        return await anext(stream) + await anext(stream)

    return re.findall(r'(?<="name":")\w+|(?<=event: )gap', asyncio.run(reconnect()).decode())


def test_an_old_visit_is_a_gap_and_not_news(monkeypatch):
    def happen(feed):
        feed.add(identity("Ann"))
        later = module.steady() + MAX_AGE + 1
        monkeypatch.setattr(module, "steady", lambda: later)
        feed.add(identity("Bob"))

    assert told(lambda feed: feed.add(identity("Ann"))) == ["Ann"]
    assert told(lambda feed: feed.add(identity("Ann", age=3600))) == ["gap"]
    assert told(happen) == ["gap", "Bob"]


@pytest.mark.parametrize(
    ("frame_age", "sent_ago", "news"),
    [(MAX_AGE + 5, MAX_AGE - 5, "Ann"), (3600, 3600, "gap"), (3600, 0, "gap")],
    ids=["a dozing camera's", "held up on its way", "held up in a frozen daemon"],
)
def test_age_counts_from_sending(frame_age, sent_ago, news):
    event = replace(identity("Ann", frame_age), sent=time.time() - sent_ago)
    assert told(lambda feed: feed.add(event)) == [news]


def test_someone_who_is_forgotten_is_not_replayed():
    forgotten = GalleryChange(action="forgotten", person="ann", time=time.time())
    events = identity("Ann"), identity("Bob"), forgotten
    assert told(lambda feed: [*map(feed.add, events)]) == ["gap", "Bob"]


def test_a_full_lane_refuses_at_once_and_recovers():
    async def crowd():
        lane = Lane(1, 1)
        first = [asyncio.create_task(lane.run(lambda: time.sleep(0.05))) for _ in range(2)]
        await asyncio.sleep(0)
        with pytest.raises(RecogndError, match="too many"):
            await lane.run(list)
        await asyncio.gather(*first)
        return await lane.run(list)

    assert asyncio.run(crowd()) == []
