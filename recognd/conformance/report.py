"""What checking a plugin has found."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from recognd.protocol.errors import PluginFault, RecogndError


@dataclass
class Report:
    name: str
    passed: list[str] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)
    summary: str = ""
    """The figures in words."""
    on_pass: Callable[[str], None] = field(default=lambda check: None, repr=False)

    @contextmanager
    def checking(self, check: str) -> Iterator[None]:
        """Record a pass, or raise a fault that names the check."""
        try:
            yield
        except RecogndError as error:
            raise PluginFault(f"{self.name} fails the check {check!r}: {error}") from None
        self.passed.append(check)
        self.on_pass(check)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise PluginFault(complaint)
