"""People's templates as dense matrices, which change by a row at a time."""

from collections.abc import Mapping
from itertools import chain

import numpy as np

from recognd.plugin import Floats, Labels
from recognd.recognition.calibration import Template


class TemplateTable:
    """A row per person, and a column of templates per extractor."""

    def __init__(self) -> None:
        self.keys: list[str] = []
        self._rows: dict[str, int] = {}
        self._capacity = 16
        self._columns: dict[str, Template] = {}
        self._filled: dict[str, Labels] = {}

    def row(self, key: str) -> int:
        return self._rows[key]

    def filled(self, extractor: str) -> Labels:
        """Tell for each row whether it has this extractor's template."""
        if extractor not in self._filled:
            return np.zeros(len(self.keys), bool)
        return self._filled[extractor][: len(self.keys)]

    def column(self, extractor: str, rows: Labels) -> Template:
        """Return the templates in some filled rows, which must ascend, stacked."""
        chosen = slice(len(rows)) if len(rows) == len(self.keys) else rows  # a slice is no copy
        return Template(*(part[chosen] for part in self._columns[extractor]))

    def put(self, key: str, templates: Mapping[str, Template]) -> None:
        if key not in self._rows:
            if len(self.keys) == self._capacity:
                self._grow()
            self._rows[key] = len(self.keys)
            self.keys.append(key)
        row = self._rows[key]
        self._clear(row)
        for name, template in templates.items():
            if name not in self._filled:
                blanks = (np.zeros((self._capacity, *part.shape[1:]), "f4") for part in template)
                self._columns[name] = Template(*blanks)
                self._filled[name] = np.zeros(self._capacity, bool)
            for parts, part in zip(self._columns[name], template, strict=True):
                [parts[row]] = part
            self._filled[name][row] = True

    def remove(self, key: str) -> None:
        """Fill the gap with the last row."""
        row, moved = self._rows.pop(key), self.keys.pop()
        last = len(self.keys)
        if moved != key:
            self.keys[row], self._rows[moved] = moved, row
            for array in self._arrays():
                array[row] = array[last]
        self._clear(last)

    def _arrays(self) -> list[Floats]:
        return [*chain(*self._columns.values()), *self._filled.values()]

    def _clear(self, row: int) -> None:
        for array in self._arrays():
            array[row] = 0

    def _grow(self) -> None:
        self._capacity *= 2
        for name, column in self._columns.items():
            self._columns[name] = Template(*map(_doubled, column))
            self._filled[name] = _doubled(self._filled[name])


def _doubled(rows: Floats) -> Floats:
    grown = np.zeros((2 * len(rows), *rows.shape[1:]), rows.dtype)
    grown[: len(rows)] = rows
    return grown
