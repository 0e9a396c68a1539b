"""`rulelens compare`: a leaderboard and figures for a sweep's folder."""

from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rulelens.errors import InputError
from rulelens.report import tables
from rulelens.sweep.comparison.files import LEADERBOARD, ComparisonFolder
from rulelens.sweep.comparison.leaderboard import Ranking, Runs, about_folds, label, leaderboard
from rulelens.sweep.runs import Record
from rulelens.sweep.store.folder import Folder

if TYPE_CHECKING:
    from rulelens.sweep.comparison.evidence import Evidence

_ARROWS = {"higher": "↑", "lower": "↓", "neither": ""}  # toward what is better
_LEGEND = (
    "Means over seeds, with 95% intervals; no row mixes data sets or settings. * is on the Pareto front of fidelity "
    "against rules. Stability is the share of rows on which two runs' lists agree."
)


@dataclass(frozen=True)
class Comparison:
    """The leaderboard as it is shown, what it means, the files that were written, and the tests if any were made."""

    table: pd.DataFrame
    files: tuple[Path, ...] = ()
    legend: str = _LEGEND
    evidence: Evidence | None = None

    @property
    def markdown(self) -> str:
        return f"{self.legend}\n\n{tables.markdown(self.table)}\n"

    def shortened(self, characters: int) -> str:
        """The whole rows that fit, and a line about the rest."""
        if len(self.markdown) <= characters:
            return self.markdown
        lines = self.markdown.splitlines(keepends=True)
        ending = "\n{:,} more rows are left out here; README.md and leaderboard.csv, under Artifacts, have them all."
        room = characters - len(ending.format(len(lines)))
        kept = sum(length <= room for length in accumulate(map(len, lines)))
        return "".join(lines[:kept]) + ending.format(len(lines) - kept)


@dataclass(frozen=True)
class Request:
    """The options of `rulelens compare`. With no metric, it ranks by fidelity."""

    metric: str | None = None
    reverse: bool = False
    form: str = "png"


def check_comparable(folder: Folder) -> None:
    """Raise if a file of the user's is where the comparison goes."""
    ComparisonFolder(folder).check()


def compare(folder: Folder, records: list[Record], redraw: bool = True, request: Request | None = None) -> Comparison:
    """Write the leaderboard and the figures to compare/, in place of the last comparison.

    The command makes a request, and also gets the tests, the diagram and the LaTeX tables. A sweep makes none. It keeps
    what the command wrote for the same runs, and its own figures too unless it asks to redraw them.
    """
    if not any(record.error is None for record in records):
        raise InputError(f"{folder.path} holds no finished runs")
    destination = ComparisonFolder(folder)
    destination.check()
    runs, options = Runs(records), request or Request()
    ranking = Ranking.of(runs, options.metric, options.reverse)
    board = leaderboard(runs, ranking)
    legend = f"{_LEGEND}{about_folds(board)} Ranked by {ranking}{ranking.reason}."
    comparison = Comparison(_shown(board, runs, ranking), legend=legend)
    if request is None and (kept := destination.still_good(records, redraw)):
        return replace(comparison, files=kept)

    # Imported late, because a sweep that has nothing to draw need not load the plotting libraries.
    from rulelens.sweep.comparison.figures import draw

    text = comparison.markdown
    files = {LEADERBOARD: tables.csv(board).encode(), **dict(draw(runs, options.form))}
    if request is not None:
        from rulelens.sweep.comparison.evidence import gather

        evidence = gather(runs, board, ranking, request.form)
        comparison = replace(comparison, evidence=evidence)
        text += evidence.markdown
        files |= evidence.files
    return replace(comparison, files=destination.write(text, files, records, requested=request is not None))


def _shown(board: pd.DataFrame, runs: Runs, ranking: Ranking) -> pd.DataFrame:
    has_rivals = board.groupby(runs.method).ngroups > 1
    shown = pd.DataFrame([_shown_row(row, runs, has_rivals) for _, row in board.iterrows()])
    if ranking.metric != "fidelity":
        repeated = [f"{ranking.metric} {arrow}" for arrow in _ARROWS.values()]  # if it is one of the user's own
        shown = shown.drop(columns=repeated, errors="ignore")
        shown.insert(shown.columns.get_loc("fidelity"), f"by {ranking.metric}", _ranked_by(board, ranking.metric))
    return shown


def _ranked_by(board: pd.DataFrame, metric: str) -> list[str]:
    digits = tables.digits_for(board[metric])
    cells = []
    for _, row in board.iterrows():
        text = tables.spread(row[metric], row[f"{metric}_low"], row[f"{metric}_high"], digits)
        cells.append(_with_undefined(text, row, metric))
    return cells


def _with_undefined(text: str, row: pd.Series, metric: str) -> str:
    undefined = row.get(f"{metric}_undefined", 0)
    return f"{text} ({undefined:.0f} undefined)" if undefined > 0 else text


def _shown_row(row: pd.Series, runs: Runs, has_rivals: bool) -> dict[str, str]:
    def mean(name: str, digits: int) -> str:
        return _with_undefined(tables.figure(row.get(name), digits), row, name)

    def disparity(source: str) -> str:
        is_regression = pd.notna(row.get("mean_gap_blackbox"))
        return f"gap {mean(f'mean_gap_{source}', 2)}" if is_regression else mean(f"di_{source}", 2)

    extractor = label(row, runs.method)
    seeds = "0" if pd.isna(row["seeds"]) else f"{row['seeds']:.0f}"
    if row.get("repeats", 0) > row["seeds"]:
        seeds += f", in {row['repeats']:.0f} folds"
    cells = {
        "on": label(row, runs.context),
        "extractor": f"{extractor} *" if has_rivals and row["pareto"] else extractor,
        "seeds": f"{seeds} ({row['failed']} failed)" if row["failed"] else seeds,
        "fidelity": tables.spread(row["fidelity"], row["fidelity_low"], row["fidelity_high"]),
        "rules": mean("n_rules", 1),
        "conditions": mean("n_conditions", 1),
        "DI black box": disparity("blackbox"),
        "DI rules": disparity("rules"),
        "stability": mean("stability_decisions", 2),
    }
    if "mitigation" in runs.context:
        cells["accuracy, true labels"] = mean("accuracy_blackbox_true", 3)
        cells["treatment flagged"] = mean("treatment_flagged", 2)
    for name in runs.own_metrics:
        cells[f"{name} {_ARROWS[runs.scales[name].better]}"] = mean(name, 3)
    return cells
