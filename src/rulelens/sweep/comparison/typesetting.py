"""Choose what goes in the LaTeX tables of a comparison, and what is in bold."""

import pandas as pd

from rulelens.report import latex, tables
from rulelens.report.latex import Row
from rulelens.sweep.comparison.blocks import names
from rulelens.sweep.comparison.leaderboard import Ranking, Runs, about_folds
from rulelens.sweep.comparison.significance import Significance

_BESIDE = {"fidelity": ("fidelity", 3), "n_rules": ("rules", 1)}  # each one's heading, and its decimals
_FEWEST_KEPT = 3  # methods in each setting, when they do not all fit


def leaderboard(board: pd.DataFrame, runs: Runs, ranking: Ranking) -> bytes:
    """The metric with its interval, beside fidelity and size. What does not fit is cut from each setting alike."""
    metric = ranking.metric
    digits = tables.digits_for(board[metric])
    beside = [name for name in _BESIDE if name != metric and name in board]
    settings = names(board, runs.setting)
    board = board.reindex(columns=list(dict.fromkeys([*board, f"{metric}_undefined"])))
    repeats = "repeats" if "repeats" in board else "seeds"
    defined = (board[repeats] - board[f"{metric}_undefined"].fillna(0)).where(board[metric].notna(), 0)

    columns = {
        "mean": board[metric].map(lambda mean: tables.figure(mean, digits)),
        "95% interval": [
            _range(low, high, digits) for low, high in board[[f"{metric}_low", f"{metric}_high"]].to_numpy()
        ],
        "n": defined.map("{:.0f}".format),
    }
    bold = {"mean": _is_best(board[metric].round(digits), settings, ranking.lowest_first)}
    for name in beside:
        heading, decimals = _BESIDE[name]
        columns[heading] = [tables.figure(mean, decimals) for mean in board[name]]
        bold[heading] = _is_best(board[name].round(decimals), settings, lowest_first=name == "n_rules")
    cells = pd.DataFrame({"method": names(board, runs.compared), **columns})
    is_bold = pd.DataFrame(bold).reindex(columns=cells.columns, fill_value=False)
    rows = list(map(Row, cells.to_numpy().tolist(), is_bold.to_numpy().tolist(), settings, strict=True))

    note = f"Means over the n {repeats} that have a value, with the best of each setting in bold.{about_folds(board)}"
    if failed := board["failed"].sum():
        note += f" Failed runs are left out: {failed:,}."
    title, header = f"Ranked by {ranking}", list(cells)
    places = board.groupby(settings, sort=False).cumcount()
    kept, cut = rows, ""
    for most in reversed(range(_FEWEST_KEPT, min(places.max() + 1, latex.MOST_LINES))):
        if latex.fits(title, header, kept, note + cut):
            break
        kept = [row for row, place in zip(rows, places, strict=True) if place < most]
        cut = f" Each setting shows its first {most} methods."
    return latex.table(title, header, kept, note + cut, rest="leaderboard.csv").encode()


def _range(low: float, high: float, digits: int) -> str:
    return "undefined" if pd.isna(low) else f"{tables.figure(low, digits)} to {tables.figure(high, digits)}"


def _is_best(values: pd.Series, groups: pd.Series, lowest_first: bool) -> pd.Series:
    """Ties share the first place, but where all are alike none is the best."""
    by_group = values.groupby(groups, sort=False)
    best = by_group.transform("min" if lowest_first else "max")
    return (values == best) & (by_group.transform("nunique") > 1)


def ranks(found: Significance, shown: pd.DataFrame, ranking: Ranking, about: str) -> bytes:
    """`shown` has the method, its mean, its mean rank and its p-value, as text."""
    means, mean_ranks = found.ranks["mean"], found.ranks["mean_rank"]
    together = pd.Series(0, means.index)
    best_means = _is_best(means.round(tables.digits_for(means)), together, ranking.lowest_first)
    best_ranks = _is_best(mean_ranks, together, lowest_first=True)
    bold = [[False, mean, rank, False] for mean, rank in zip(best_means, best_ranks, strict=True)]
    rows = list(map(Row, shown.to_numpy().tolist(), bold, strict=True))
    note = f"The best is in bold. {about}"
    return latex.table(f"Mean ranks by {ranking}", list(shown), rows, note, rest="ranks.csv").encode()


def pairs(found: Significance, ranking: Ranking, about: str) -> bytes:
    header = ["rival", "wins", "ties", "losses", "p", "Holm p"]
    rows = []
    for pair in found.pairs.itertuples():
        tally = map(str, (pair.wins, pair.ties, pair.losses))
        cells = [pair.rival, *tally, tables.p_value(pair.p), tables.p_value(pair.p_holm)]
        bold = [name == "Holm p" and pair.differ for name in header]
        rows.append(Row(cells, bold, f"{pair.method} against"))
    note = f"The blocks are won, tied or lost by the method in italics. Pairs that differ are in bold. {about}"
    return latex.table(f"Paired tests of {ranking}", header, rows, note, rest="pairs.csv").encode()
