"""A roster as people and their spreadsheets save one."""

import csv
import difflib
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from typing import Any, NamedTuple

import charset_normalizer
import msgspec

from recognd.protocol.attributes import Attributes, distinct_groups
from recognd.protocol.errors import Code, RecogndError
from recognd.protocol.names import clean_name
from recognd.protocol.roster import MAX_ROWS, Problem, RosterRow

MAX_BYTES = 20_000_000
COLUMNS = ("external_id", "name", "groups", "valid_until", "consent", "photo")
ROWS_FOR_A_TITLE = 50
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What spreadsheets write."""
WRITTEN_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %m %Y", "%m %d %Y")
EARLIEST_YEAR = 2000


class Sheet(NamedTuple):
    rows: list[RosterRow]
    photos: dict[int, str]
    """By row, what the column `photo` says."""
    problems: list[Problem]
    ignored: list[str]


def read_roster(content: bytes) -> Sheet:
    if len(content) > MAX_BYTES:
        raise RecogndError(f"a roster may have at most {MAX_BYTES // 10**6} MB", Code.TOO_LARGE)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise RecogndError("that is a spreadsheet's own file; save it as CSV")
    text = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
    headings, records = _table(str(text or ""))
    columns = [_column(heading) for heading in headings]
    for column in COLUMNS:
        if columns.count(column) > 1:
            raise RecogndError(f"there are two columns called {column}")
    sheet = Sheet([], {}, [], [h for h, c in zip(headings, columns, strict=True) if h and not c])
    for number, cells in records:
        if len(sheet.rows) + len(sheet.problems) >= MAX_ROWS:
            raise RecogndError(f"a roster may have at most {MAX_ROWS:,} rows", Code.TOO_LARGE)
        try:
            if any(cells[len(columns) :]):
                raise RecogndError(
                    "it has more cells than the heading; put text with a comma in quotes"
                )
            given = dict.fromkeys(columns, "") | dict(zip(columns, cells, strict=False))
            sheet.rows.append(_row(number, given))
            sheet.photos[number] = given.get("photo", "")
        except RecogndError as error:
            sheet.problems.append(Problem(number, str(error)))
    return sheet


def _table(text: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The heading is the first row that, split in any usual way, has both columns that it must."""
    for delimiter in ",;\t|":
        records = _records(text, delimiter)
        with suppress(RecogndError):
            for number, cells in records:
                if {"external_id", "name"} <= {_key(cell) for cell in cells}:
                    return cells, records
                if number > ROWS_FOR_A_TITLE:
                    break
    raise RecogndError("a roster needs a heading with the columns external_id and name")


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Number them as a spreadsheet does."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(cells := [cell.strip(" \t\r\n\xa0\u200b\ufeff\x1a") for cell in cells]):
                yield number, cells
    except csv.Error as error:
        raise RecogndError(f"row {number + 1} cannot be read: {error}") from None


def _key(heading: str) -> str:
    letters = re.sub(r"[\W_]", "", heading.lower())
    return next((each for each in COLUMNS if letters == each.replace("_", "")), letters)


def _column(heading: str) -> str:
    """To ignore a misspelt `valid_until` would let a guest in for ever."""
    if (key := _key(heading)) in COLUMNS:
        return key
    for meant in difflib.get_close_matches(key, COLUMNS[2:], 1, cutoff=0.8):
        raise RecogndError(
            f"there is a column {heading!r}; call it {meant}, or something unlike that"
        )
    return ""


def _row(number: int, cells: dict[str, str]) -> RosterRow:
    external_id, name = _unguarded(cells["external_id"]), _unguarded(cells["name"])
    if not external_id:
        raise RecogndError("it has no external_id")
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", external_id):
        raise RecogndError(
            f"a spreadsheet has rounded the id to {external_id}; format that column as text"
        )
    if "\n" in name.strip():
        raise RecogndError("the name runs over several lines; is a quote not closed?")
    attributes: dict[Any, Any] = {}
    if "groups" in cells:
        groups = re.split(r"[,;|\n]", _unguarded(cells["groups"]))
        attributes["groups"] = distinct_groups(group for group in groups if group.strip())
    if "valid_until" in cells:
        attributes["valid_until"] = _day(cells["valid_until"])
    if "consent" in cells:
        attributes["consent"] = " ".join(_unguarded(cells["consent"]).split()) or None
    for key, value in {"external_id": external_id, **attributes}.items():
        try:
            msgspec.convert({key: value}, Attributes)
        except msgspec.ValidationError:
            raise RecogndError(f"its {key} is too long, or holds control characters") from None
    return RosterRow(number, external_id, clean_name(name), attributes)


def _unguarded(cell: str) -> str:
    """Take off what keeps a cell text in a spreadsheet."""
    guarded = re.fullmatch(r'="(.*)"|\'([\W\d].*)', cell)
    return guarded[1] or guarded[2] or "" if guarded else cell


def _day(text: str) -> date | None:
    if text.lower() in ("", "never", "none"):
        return None
    words = re.sub(r"[ T]\d\d?:\d\d.*", "", text.removeprefix("'"))
    words, days = re.sub(r"[\s,./-]+", " ", words).strip(), set()
    for pattern in WRITTEN_DAYS:
        with suppress(ValueError):
            days.add(datetime.strptime(words, pattern).date())
    if len(days) > 1:
        raise RecogndError(f"{text} could be {min(days)} or {max(days)}; write it as one of those")
    if not days or min(days).year < EARLIEST_YEAR:
        raise RecogndError(f"{text!r} is not a last day; write one like 2027-01-31")
    return days.pop()
