"""Arrange a metric for paired tests: a column for each method, and a row for each block that all of them ran on."""

import re
from dataclasses import dataclass

import pandas as pd

from rulelens.report.terminal import counted
from rulelens.sweep.comparison.leaderboard import Runs, label

_ENOUGH = 6  # blocks; with fewer, no two-sided Wilcoxon test can reach 5%
_LEAST_PRESENCE = 0.5  # of the typical method's runs; a method with fewer would take most blocks from the others
_MOST_NAMED = 3  # methods, in a sentence
_DATA_SET = ("dataset", "dataset.path")  # Its other keys, such as the protected column, leave it the same table.
_LONG_DECIMAL = re.compile(r"\d+\.\d{6,}(?:e-?\d+)?")

_MEANING = {
    "data set": "Each block is a data set, averaged over its settings and seeds.",
    "setting": (
        "Each block is one setting of a data set, averaged over seeds. Settings of one data set share its rows, so "
        "the p-values are too small as evidence about other data."
    ),
    "seed": (
        "Each block is one seed on one data set, averaged over any settings and folds, as there are too few data sets. "
        "This shows whether a difference is more than the luck of the seed on this data, not that it holds elsewhere."
    ),
    "fold": (
        "Each block is one fold of a data set, averaged over any settings, as there is one seed. Folds share training "
        "rows, so the p-values are too small, and they do not show that a difference holds on other data."
    ),
}


@dataclass(frozen=True, eq=False)
class Blocks:
    """The values to test.

    Attributes
    ----------
    values
        A row for each block and a column for each method, with no gaps.
    meaning, left_out
        In sentences: what a block is and so what a test can show, and what could not be used.
    """

    values: pd.DataFrame
    meaning: str
    left_out: list[str]


def blocks_of(runs: Runs, metric: str) -> Blocks:
    """A case is one setting with one seed and fold. Only cases in which every method has a value are averaged."""
    repeat = [key for key in ("seed", "fold") if key in runs.table]
    table = runs.table.assign(_method=names(runs.table, runs.compared))  # No metric's name begins like this.
    by_case = table.groupby([*runs.setting, *repeat, "_method"], sort=False)[metric].mean()
    cases = by_case.unstack(sort=False).rename_axis(columns=None)

    counts = cases.count()
    typical = counts[counts > 0].quantile(0.5, interpolation="lower")
    is_present = counts >= _LEAST_PRESENCE * typical
    complete = cases.loc[:, is_present].dropna()

    unit, keys = _unit(complete.index.to_frame(index=False), runs.setting)
    values = _averaged(complete, keys)
    left_out = []
    if is_present.any() and not is_present.all():
        left_out.append(_absent(list(cases.columns[~is_present]), metric))
    if 0 < len(complete) < len(cases):
        lost = cases.groupby(keys, sort=False).ngroups - len(values)
        left_out.append(
            f"Left out for all methods: {len(cases) - len(complete):,} of each one's {counted(len(cases), 'run')}, "
            f"and so {counted(lost, 'whole block')}, where some method failed, was not run or has no {metric}."
        )
    return Blocks(values, _MEANING[unit], left_out)


def names(table: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Each row's label. The long decimals that a search draws are rounded, unless two labels would then be alike."""
    rows = table[keys].to_dict("records")
    full = pd.Series([label(row, keys) for row in rows], table.index, dtype=object)
    short = full.map(lambda name: _LONG_DECIMAL.sub(lambda number: f"{float(number[0]):.3g}", name))
    return short if short.nunique() == full.nunique() else full


def _unit(cases: pd.DataFrame, setting: list[str]) -> tuple[str, list[str]]:
    """The most independent kind of block of which there are enough, and the keys that make one."""
    data_set = [key for key in setting if key in _DATA_SET]
    data_sets = len(cases[data_set].drop_duplicates())
    settings = len(cases[setting].drop_duplicates())
    has_repeats = len(cases) > settings
    if data_sets >= _ENOUGH or data_sets == len(cases):
        return "data set", data_set
    if (data_sets > 1 and settings >= _ENOUGH) or not has_repeats:
        return "setting", setting
    if "fold" in cases and cases["seed"].nunique() == 1:
        return "fold", [*data_set, "fold"]
    return "seed", [*data_set, "seed"]


def _averaged(cases: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Over folds, then seeds, then settings, so that each counts the same however many runs it has."""
    for repeat in ("fold", "seed"):
        if repeat in cases.index.names and repeat not in keys:
            cases = cases.groupby([key for key in cases.index.names if key != repeat], sort=False).mean()
    return cases.groupby(keys, sort=False).mean()


def _absent(methods: list[str], metric: str) -> str:
    named = ", ".join(methods[:_MOST_NAMED])
    if len(methods) > _MOST_NAMED:
        named += f" and {len(methods) - _MOST_NAMED:,} more"
    return f"Left out for having {metric} in under half as many runs as is typical: {named}."
