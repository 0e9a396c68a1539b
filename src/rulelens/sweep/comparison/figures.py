"""Choose the figures that a sweep's axes call for, and work out their points."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from rulelens.fairness.groups import FOUR_FIFTHS
from rulelens.report import comparison as plots
from rulelens.sweep.comparison.leaderboard import Runs, about_folds, label, pareto, summarise

_RATE = "perturbation.rate"
_MOST_LINE_PANELS, _MOST_SCATTER_PANELS, _MOST_GRID_ROWS = 24, 12, 4  # that can be read in one figure
_FEWEST_SEEDS = 3  # The interval from two seeds is so wide that it would squeeze the points into a clump.
_LONG_LIST = 20  # rules or conditions, beyond which the axis is logarithmic
_LARGE_GRID, _LEAST_FILLED = 100, 0.5  # cells, and a share of them
_INTERVALS = ", with 95% intervals from three seeds on"


def draw(runs: Runs, form: str) -> Iterator[tuple[str, bytes]]:
    """Each figure with its file name. `form` is "png", "pdf" or "svg"."""
    if "mitigation" not in runs.context or runs.finished.groupby(runs.method).ngroups > 1:
        yield f"pareto.{form}", fidelity_against(runs, "n_rules", form)
    classified = runs.finished.dropna(subset="di_blackbox")
    if _RATE in runs.context:
        rated = classified[classified[_RATE] != ""]
        rated = rated[rated.groupby("dataset")[_RATE].transform("nunique") > 1]
        if len(rated):
            yield f"di_by_rate.{form}", _di_by_rate(runs, rated, form)
    if "mitigation" in runs.context and len(classified):
        yield f"mitigation.{form}", accuracy_against_di(runs, form)
    for extractor, own in runs.finished.groupby("extractor"):
        swept = [key for key in runs.method if own[key].nunique() > 1]
        for pair in combinations(swept, 2):
            if _is_scattered(own, list(pair)):
                continue
            rows, columns = (key.removeprefix("extractor.") for key in pair)
            title = f"{extractor}: {rows} by {columns}"
            yield f"{extractor}_{rows}_by_{columns}.{form}", _parameters(runs, own, title, list(pair), form)


def _is_scattered(table: pd.DataFrame, pair: list[str]) -> bool:
    """A search tries new values each time, which would make a large heatmap with almost nothing in it."""
    cells = table[pair].nunique().prod()
    return cells > _LARGE_GRID and table.groupby(pair, sort=False).ngroups < _LEAST_FILLED * cells


def fidelity_against(runs: Runs, size: str, form: str = "png") -> bytes:
    """`size` is "n_rules" or "n_conditions"."""
    panel = _panels(runs, runs.finished, [], _MOST_SCATTER_PANELS)
    summary = summarise(runs.finished, panel + runs.method, runs.scales_of("fidelity", size))
    summary = summary.assign(front=pareto(summary, panel, size), note=summary.apply(label, axis=1, keys=runs.method))
    points = _points(summary, panel, ["extractor"], x=size, y="fidelity")
    caption = f"{_caption(runs, runs.finished, panel + runs.method)}{about_folds(summary)}"
    caption += " Each point is one setting of an extractor."
    if runs.finished["di_data"].isna().any():
        caption += " For a regressor, fidelity is R²."
    noun = size.removeprefix("n_")
    words = plots.Words(f"Fidelity against {noun}", noun, "fidelity on test rows", caption)
    return plots.scatter(points, words, log=points["x"].max() > _LONG_LIST, form=form)


def accuracy_against_di(runs: Runs, form: str = "png") -> bytes:
    table = runs.finished.dropna(subset="di_blackbox")
    series = [key for key in runs.context if key.startswith("mitigation")]
    panel = _panels(runs, table, series, _MOST_SCATTER_PANELS)
    summary = summarise(table, panel + series, runs.scales_of("di_blackbox_test", "accuracy_blackbox_true"))
    points = _points(summary, panel, series, x="di_blackbox_test", y="accuracy_blackbox_true")
    caption = _caption(runs, table, panel + series + runs.method) + about_folds(summary)
    words = plots.Words(
        title="Accuracy against disparate impact",
        x="disparate impact on test rows",
        y="accuracy on the unperturbed labels",
        caption=f"{caption} The dotted line is four fifths.",
    )
    return plots.scatter(points, words, line=float(FOUR_FIFTHS), form=form)


def _di_by_rate(runs: Runs, table: pd.DataFrame, form: str) -> bytes:
    panel = _panels(runs, table, [_RATE], _MOST_LINE_PANELS)
    sources = {"data": ("di_data", table), "black box": ("di_blackbox", table)}
    sources |= {f"rules: {name}": ("di_rules", own) for name, own in table.groupby("extractor")}
    parts = []
    for name, (metric, own) in sources.items():
        summary = summarise(own, [*panel, _RATE], runs.scales_of(metric))
        parts.append(_points(summary, panel, [], x=_RATE, y=metric).assign(series=name))
    points = pd.concat(parts).astype({"x": float})
    caption = _caption(runs, table, [*panel, _RATE, "extractor"]) + about_folds(points)
    caption += " The dotted line is four fifths; undefined ratios are left out."
    words = plots.Words("Disparate impact against injected bias", "perturbation rate", "disparate impact", caption)
    return plots.lines(points, words, line=float(FOUR_FIFTHS), form=form)


def _parameters(runs: Runs, table: pd.DataFrame, title: str, pair: list[str], form: str) -> bytes:
    panel = _panels(runs, table, [], _MOST_GRID_ROWS)
    grids = []
    for _, own in table.groupby(panel, sort=False):
        for metric, name, digits in [("fidelity", "fidelity", ".3f"), ("n_rules", "rules", ".1f")]:
            by_seed = own.groupby([*pair, "seed"], sort=False)[metric].mean()
            means = by_seed.groupby(pair, sort=False).mean().unstack(sort=False)
            grids.append(plots.Grid(f"{label(own.iloc[0], panel)}: {name}", means, digits))
    return plots.grids(grids, plots.Words(title, caption=_caption(runs, table, panel + pair, spread="")), form)


def _panels(runs: Runs, table: pd.DataFrame, without: list[str], most: int) -> list[str]:
    """The settings that get a panel each: as many as fit, and always the data set."""
    keys = [key for key in runs.context if key not in without]
    while len(keys) > 1 and not keys[-1].startswith("dataset") and table.groupby(keys).ngroups > most:
        keys.pop()
    return keys


def _caption(runs: Runs, table: pd.DataFrame, shown: list[str], spread: str = _INTERVALS) -> str:
    """Names the settings that the figure averages over."""
    hidden = [key for key in runs.context + runs.method if key not in shown]
    mixed = [key for key in hidden if table.groupby(shown)[key].nunique().max() > 1]
    over = f"{', '.join(mixed)} and seeds" if mixed else "seeds"
    return f"Means over {over}{spread}."


def _points(summary: pd.DataFrame, panel: list[str], series: list[str], x: str, y: str) -> pd.DataFrame:
    """The summary under the names that the plots read."""
    names = {f"{metric}{end}": f"{axis}{end}" for axis, metric in [("x", x), ("y", y)] for end in ("", "_low", "_high")}
    points = summary.rename(columns=names).assign(
        panel=summary.apply(label, axis=1, keys=panel), series=summary.apply(label, axis=1, keys=series)
    )
    ends = points.filter(regex="^[xy]_(low|high)$").columns
    repeats = points["repeats" if "repeats" in points else "seeds"]
    points.loc[repeats < _FEWEST_SEEDS, ends] = float("nan")
    return points
