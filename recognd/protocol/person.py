"""Someone in the gallery."""

from typing import NamedTuple


class Person(NamedTuple):
    """All that an event says of them."""

    id: str
    """Stays the same through renames, exports and imports."""
    name: str
    external_id: str | None = None
    groups: tuple[str, ...] = ()
