"""Someone in the gallery."""

from typing import NamedTuple


class Person(NamedTuple):
    id: str
    """Stays the same through renames, exports and imports."""
    name: str
