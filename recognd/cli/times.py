"""Times and days as people type them, in the device's time zone."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

import click

UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400, "weeks": 7 * 86400}
ABBREVIATIONS = {"secs": "s", "mins": "m", "hr": "h", "hrs": "h", "wk": "w", "wks": "w"}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NEAR_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
LENGTH = r"(\d{1,9}(?:\.\d+)?) ?([a-z]+) ?"
TIME_OF_DAY = re.compile(r"(?:(.+?)[ t])??(\d{1,2})(?::(\d\d)(?::(\d\d))?|(?= ?[ap]m)) ?([ap]m)?")


def parse_day(text: str, today: date, *, ahead: bool = False) -> date:
    """A weekday is the latest one, or the next one if `ahead`. Today counts as both."""
    if text in NEAR_DAYS:
        return today + timedelta(NEAR_DAYS[text])
    for number, weekday in enumerate(WEEKDAYS):
        if len(text) >= 3 and weekday.startswith(text):
            offset = number - today.weekday()
            return today + timedelta(offset % 7 if ahead else -(-offset % 7))
    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        return date(*map(int, parts.groups()))
    raise ValueError(text)


def parse_moment(text: str, now: datetime, *, end: bool = False) -> float:
    """Return Unix seconds. A whole day stands for its start, or with `end` for its end."""
    text = " ".join(text.lower().split())
    with suppress(ValueError):
        return datetime.combine(parse_day(text, now.date()) + timedelta(end), time()).timestamp()
    with suppress(ValueError):
        return now.timestamp() - (0 if text == "now" else _seconds(text.removesuffix(" ago")))
    if re.fullmatch(r"@?\d{9,11}(\.\d+)?", text):
        return float(text.lstrip("@"))
    if parts := TIME_OF_DAY.fullmatch(text):
        day, hour, minute, second, half = parts.groups()
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        clock = time(hours, int(minute or 0), int(second or 0))
        return datetime.combine(parse_day(day or "today", now.date()), clock).timestamp()
    return datetime.fromisoformat(text.upper()).timestamp()


def _seconds(text: str) -> float:
    if not re.fullmatch(f"(?:{LENGTH})+", text):
        raise ValueError(text)
    total = 0.0
    for number, word in re.findall(LENGTH, text):
        [unit] = (unit for unit in UNITS if unit.startswith(ABBREVIATIONS.get(word, word)))
        total += float(number) * UNITS[unit]
    return total


def moment(_: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """The callback for `--since` and `--until`."""
    try:
        is_end = option.name == "until"
        return None if text is None else parse_moment(text, datetime.now(), end=is_end)
    except (ValueError, OverflowError):
        examples = "yesterday, monday, 2h, 14:30, 2027-01-31 or '2027-01-31 14:30'"
        raise click.BadParameter(f"{text!r} is not a time; write one like {examples}") from None
