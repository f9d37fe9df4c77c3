"""Text in columns."""

from collections.abc import Sequence

UNWRAPPED = 10_000


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first row is the heading. It fits a terminal; for a pipe, a row stays on one line."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*rows[0], box=None, pad_edge=False)
    for row in rows[1:]:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else UNWRAPPED
    with console.capture() as captured:
        console.print(table)
    return [line.rstrip() for line in captured.get().splitlines()]
