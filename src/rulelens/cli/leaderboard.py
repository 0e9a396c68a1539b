"""A comparison as the terminal shows it."""

from pathlib import Path

from rulelens.outputs import near
from rulelens.report.terminal import say, show_table
from rulelens.sweep.comparison.comparing import Comparison

_MOST_ROWS = 40


def show_comparison(comparison: Comparison, folder: Path) -> None:
    show_table(comparison.table.head(_MOST_ROWS), "Leaderboard")
    left_out = len(comparison.table) - _MOST_ROWS
    rest = f"{left_out:,} more rows, all metrics" if left_out > 0 else "All metrics"
    say(f"\n{comparison.legend}")
    if comparison.evidence is None:
        say(f"{rest} and the figures are in {near(folder / 'compare')}")
        return
    if len(comparison.evidence.ranks):
        show_table(comparison.evidence.ranks, "Mean ranks")
    say()
    for line in comparison.evidence.lines:
        say(line)
    say(f"{rest}, the figures and the LaTeX tables are in {near(folder / 'compare')}")
