"""Options that several commands share."""

from collections.abc import Callable
from datetime import date
from functools import reduce, wraps
from typing import Any, TypeAlias

import click

from recognd.cli.output import json_option
from recognd.cli.times import moment, parse_day

Command: TypeAlias = Callable[..., None]

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def report_options(command: Command) -> Command:
    """`--since`, `--until`, `--json` and `--csv`."""

    @wraps(command)
    def checked(*arguments: Any, **given: Any) -> None:
        if given["as_json"] and given["as_csv"]:
            raise click.UsageError("give --json or --csv, not both")
        if None not in (given["since"], given["until"]) and given["since"] > given["until"]:
            raise click.UsageError("--since is later than --until")
        command(*arguments, **given)

    since, until = (
        "Such as yesterday, monday, 2h, 14:30 or 2027-01-31.",
        "Likewise. A day counts up to its end.",
    )
    return _decorated(
        checked,
        click.option("--since", metavar="TIME", callback=moment, help=since),
        click.option("--until", metavar="TIME", callback=moment, help=until),
        json_option,
        click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet."),
    )


def attribute_options(command: Command) -> Command:
    """The command gets those that were given as `attributes`, the fields of a request."""

    @wraps(command)
    def gathered(
        *arguments: Any,
        external_id: str | None,
        groups: tuple[str, ...],
        valid_until: str | None,
        consent: str | None,
        **others: Any,
    ) -> None:
        texts = {"external_id": external_id, "consent": consent}
        attributes: dict[str, Any] = {
            key: text.strip() or None for key, text in texts.items() if text is not None
        }
        if groups:
            attributes["groups"] = tuple(group for group in groups if group.strip())
        if valid_until is not None:
            attributes["valid_until"] = _last_day(valid_until)
        command(*arguments, attributes=attributes, **others)

    return _decorated(
        gathered,
        click.option("--external-id", metavar="ID", help="Your own id for them; '' removes it."),
        click.option(
            "--group",
            "groups",
            multiple=True,
            help="Give it for each of their groups; '' leaves none.",
        ),
        click.option(
            "--valid-until",
            metavar="DATE",
            help="Their last day, such as 2027-01-31 or friday; or never.",
        ),
        click.option("--consent", metavar="TEXT", help="On what ground they are enrolled."),
    )


def _decorated(command: Command, *options: Callable[[Command], Command]) -> Command:
    return reduce(lambda inner, option: option(inner), reversed(options), command)


def _last_day(text: str) -> date | None:
    word = text.strip().lower()
    try:
        return None if word in ("", "never", "none") else parse_day(word, date.today(), ahead=True)
    except ValueError:
        problem = f"{text!r} is not a day; write one like 2027-01-31, friday, tomorrow or never"
        raise click.BadParameter(problem, param_hint="--valid-until") from None
