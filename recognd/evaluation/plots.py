"""The two standard pictures of a recogniser's accuracy."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from recognd.evaluation.trials import Outcome
from recognd.protocol.errors import RecogndError

try:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator
except ImportError:
    raise RecogndError("plots need matplotlib: install recognd's `plots` extra") from None

STRANGER_RATES = np.geomspace(1e-4, 1, 200)


def draw(outcomes: Mapping[str, Outcome], people: int, folder: Path) -> list[Path]:
    """Write the cumulative match and detection-error curves, and return their paths."""
    ranks = np.arange(1, people + 1)
    cmc, det = Figure(layout="constrained"), Figure(layout="constrained")
    matches = cmc.add_subplot(
        title="Cumulative match characteristic", xlabel="Rank", ylabel="Residents within it (%)"
    )
    errors = det.add_subplot(
        title="Detection-error trade-off",
        xlabel="Strangers named (%)",
        ylabel="Residents not named (%)",
        xscale="log",
    )
    for name, outcome in outcomes.items():
        matches.plot(ranks, 100 * outcome.within_rank(ranks), marker=".", label=name)
        errors.plot(100 * STRANGER_RATES, 100 - 100 * outcome.named_at(STRANGER_RATES), label=name)
    matches.xaxis.set_major_locator(MaxNLocator(integer=True))
    errors.xaxis.set_major_formatter("{x:g}")
    for axes in (matches, errors):
        axes.grid(alpha=0.3)
        axes.legend()
    figures = {folder / "cmc.png": cmc, folder / "det.png": det}
    for path, figure in figures.items():
        figure.savefig(path, dpi=120)
    return list(figures)
