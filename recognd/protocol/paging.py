"""Reading a paged reply to its end."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

import msgspec


class _Page(Protocol):
    @property
    def next(self) -> str | None: ...


Query = TypeVar("Query", bound=msgspec.Struct)
Page = TypeVar("Page", bound=_Page)


def pages(ask: Callable[[Query], Page], query: Query) -> Iterator[Page]:
    """Ask again with each page's `next` as the query's `after`."""
    while True:
        yield (page := ask(query))
        if page.next is None:
            return
        query = msgspec.structs.replace(query, after=page.next)
