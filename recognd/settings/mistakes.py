"""Wording what is wrong with a settings file, and finding the line. No value is ever quoted."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

MAX_LINES_TRIED = 50

_PLAIN_WORDS = {
    r"Object missing required field `(.+)`": r"needs a value for \1",
    r"Expected `str` matching regex '\^\[\^.*": "holds a line break or another control character; "
    "text with backslashes goes in 'single quotes'",
    r"Expected `(str|array)` of length >= 1": "cannot be empty",
    r" \| null": "",
    r"`(\w+) \| (\w+)`": r"`\1` or `\2`",
    r"`str`(?=.*got)": "text in quotes",
    "`str`": "text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
    "^Expected": "expected",
}
_SYNTAX_HINTS = {
    "Invalid value": "text goes in straight quotes, and true and false in lower case",
    "Invalid statement": "a line holds `key = value`, a [table] or a # comment",
    "Unescaped": "text with backslashes goes in 'single quotes'",
    "Invalid hex": "text with backslashes goes in 'single quotes'",
    "Expected newline": "numbers have a decimal point and no unit, and text goes in quotes",
    "Illegal character '\\n'": "a closing quote is missing",
    "Cannot overwrite": "it is set twice",
}


def in_plain_words(problem: str) -> str:
    """Translate one of msgspec's messages."""
    for pattern, words in _PLAIN_WORDS.items():
        problem = re.sub(pattern, words, problem)
    return problem


def explain_syntax(error: tomllib.TOMLDecodeError, text: str) -> str:
    problem, _, place = str(error).rpartition(" (at ")
    lines = text.split("\n")
    number, column = map(int, re.findall(r"\d+", place) or (len(lines), 0))
    line = lines[number - 1]
    hint = next((hint for start, hint in _SYNTAX_HINTS.items() if problem.startswith(start)), None)
    culprit = line[column - 1 : column]
    if culprit.strip(" ") and unicodedata.category(culprit) in ("Zs", "Cf", "Pi", "Pf"):
        hint = f"column {column} holds a {unicodedata.name(culprit).lower()}; type it afresh"
    key = re.match(r"\s*([\w.-]+)\s*=", line)
    return f"line {number}: {f'{key[1]}: ' if key else ''}not valid TOML: {hint or problem}"


def line_of(key: str, text: str) -> int | None:
    """Find a dotted key: its line ends the shortest start of the file that defines it."""
    lines, last_part = text.split("\n"), key.rpartition(".")[2]
    mentions = (index for index, line in enumerate(lines) if last_part in line.partition("#")[0])
    for index in islice(mentions, MAX_LINES_TRIED):
        # The second form is for a value that goes on over several lines.
        for last in (lines[index], lines[index].partition("=")[0] + "= 0"):
            with suppress(tomllib.TOMLDecodeError):
                if key in dict(flatten(tomllib.loads("\n".join([*lines[:index], last])))):
                    return index + 1
    return None


def flatten(table: Mapping[str, object], where: str = "") -> Iterator[tuple[str, object]]:
    """Yield every dotted key with its value, those of the tables themselves included."""
    for key, value in table.items():
        yield where + key, value
        if isinstance(value, Mapping):
            yield from flatten(value, f"{where}{key}.")
