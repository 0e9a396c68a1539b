"""Summarise a sweep's runs over seeds and folds, and over nothing else."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rulelens.errors import InputError, unknown
from rulelens.fairness.rates import Rate
from rulelens.sweep.runs import GROUPS, Details, Record, Scale
from rulelens.sweep.store.table import tabulate

_UPPER_QUANTILE = 0.975  # of a 95% interval
_STABILITY_SEEDS = 100  # Every pair is compared, and more would change nothing.
_COMPARABLE = ("extractor", "mitigation", "blackbox")  # The first of these that varies is compared.


class Runs:
    """A sweep's table, and the part that each column plays.

    Attributes
    ----------
    method
        The extractor and its parameters: what is being compared.
    context
        The other settings: what it is being compared on.
    compared, setting
        The same split for ranks and tests. With one setting of one extractor, they compare the mitigations or else the
        black boxes.
    scales
        How to read each metric.
    own_metrics
        The names of the user's own.
    """

    def __init__(self, records: list[Record]) -> None:
        tabulated = tabulate(records)
        table, settings = tabulated.frame, tabulated.settings
        self.records = {record.run.id: record for record in records}
        self.metrics = [*tabulated.metrics, "seconds"]
        self.scales = dict.fromkeys(self.metrics, Scale()) | {"seconds": Scale(better="lower")}
        for record in records:
            self.scales |= record.scales
        self.own_metrics = sorted({name for record in records for name in record.details.own_metrics})
        table["seconds"] = [self.records[run_id].seconds.get("extractor") for run_id in table["id"]]
        table[settings] = table[settings].fillna("")
        if "fold" in table:
            table["fold"] = table["fold"].fillna("")  # or grouping would drop the runs that have no folds
        self.table = table.astype(dict.fromkeys(self.metrics, float))

        always = {"dataset", "extractor", *(key for record in records for key in record.run.searched)}
        shown = [key for key in settings if key in always or self._varies(key)]
        self.method = [key for key in shown if key.startswith("extractor")]
        self.context = [key for key in shown if key not in self.method]
        # Runs made with other data or code are other runs, whatever their settings.
        if (table.groupby(self.context + self.method, sort=False)["version"].nunique() > 1).any():
            self.context.append("version")
        self.compared = self._compared()
        self.setting = [key for key in self.context if key not in self.compared]

    def _compared(self) -> list[str]:
        for group in _COMPARABLE:
            keys = [group, *(key for key in self.context + self.method if key.startswith(f"{group}."))]
            if self.table.groupby(keys, sort=False).ngroups > 1:
                return keys
        return self.method

    def _varies(self, key: str) -> bool:
        """A parameter must vary among the runs of one choice, and not only from one choice to another."""
        group = key.partition(".")[0]
        if group == key or group not in self.table:
            return self.table[key].nunique() > 1
        return bool((self.table.groupby(group)[key].nunique() > 1).any())

    @property
    def finished(self) -> pd.DataFrame:
        return self.table[self.table["status"] == "finished"]

    def scales_of(self, *metrics: str) -> dict[str, Scale]:
        return {name: self.scales[name] for name in metrics}


@dataclass(frozen=True)
class Ranking:
    """A metric, and which end of it comes first."""

    metric: str = "fidelity"
    lowest_first: bool = False
    reason: str = ""

    @classmethod
    def of(cls, runs: Runs, metric: str | None, reverse: bool) -> Ranking:
        """The metric's own direction, unless it is reversed. With no metric, fidelity."""
        if metric is None:
            return cls(lowest_first=reverse, reason=", as --reverse asks" if reverse else "")
        if metric not in runs.metrics:
            raise unknown("metric", metric, runs.metrics)
        if runs.finished[metric].isna().all():
            raise InputError(f"{metric} is undefined in every run, so nothing can be ranked by it")
        better = runs.scales[metric].better
        if reverse:
            return cls(metric, better != "lower", ", as --reverse asks")
        if better == "neither":
            return cls(metric, False, " (it does not say which way is better; --reverse turns this round)")
        return cls(metric, better == "lower")

    def __str__(self) -> str:
        return f"{self.metric}, {'lowest' if self.lowest_first else 'highest'} first"


def summarise(table: pd.DataFrame, keys: list[str], metrics: Mapping[str, Scale]) -> pd.DataFrame:
    """Means, with a 95% interval over seeds: Wilson's for a yes or no, and otherwise Student's.

    A seed's folds are averaged first. Where there is only one seed, its folds are the repeats instead. A table with
    folds gets a column "repeats" beside "seeds". Undefined values are left out, and counted.
    """
    by_repeat = table.groupby([*keys, *_repeat(table, keys)], sort=False)[list(metrics)].mean()
    by_row = by_repeat.groupby(keys, sort=False)
    means, defined, repeats = by_row.mean(), by_row.count(), by_row.size()
    freedom = defined.where(defined > 1) - 1
    margins = by_row.sem() * stdtrit(freedom, _UPPER_QUANTILE)
    columns = {"seeds": repeats}
    if "fold" in table:
        columns = {"seeds": table.groupby(keys, sort=False)["seed"].nunique().to_numpy(), "repeats": repeats}
    for name, scale in metrics.items():
        if scale.kind == "yes_no":
            low, high = _wilson(means[name], defined[name])
        else:
            low, high = means[name] - margins[name], means[name] + margins[name]
        if table[name].min() >= 0:
            low = low.clip(lower=0)
        if scale.kind == "rate":
            high = high.clip(upper=1)
        columns |= {name: means[name], f"{name}_low": low, f"{name}_high": high}
        if defined[name].between(0, repeats, inclusive="neither").any():
            columns[f"{name}_undefined"] = repeats - defined[name]
    return pd.DataFrame(columns).reset_index()


def _repeat(table: pd.DataFrame, keys: list[str]) -> list[pd.Series]:
    """What tells one repeat of a setting from another."""
    if "fold" not in table:
        return [table["seed"]]
    has_one_seed = table.groupby(keys, sort=False)["seed"].transform("nunique") == 1
    return [table["seed"], table["fold"].where(has_one_seed, "")]


def about_folds(summary: pd.DataFrame) -> str:
    """What a summary did with folds, as sentences to append to its legend."""
    if "repeats" not in summary:
        return ""
    text = ""
    if (summary["seeds"] > 1).any():
        text += " The folds of each seed are averaged first."
    if (summary["repeats"] > summary["seeds"]).any():
        text += " With one seed the folds are the repeats; they share training rows, so their intervals are too narrow."
    return text


def _wilson(shares: pd.Series, seeds: pd.Series) -> tuple[pd.Series, pd.Series]:
    rates = (Rate(share * count, count) for share, count in zip(shares, seeds, strict=True))
    ends = pd.DataFrame([rate.interval or (np.nan, np.nan) for rate in rates], shares.index, ["low", "high"])
    return ends["low"], ends["high"]


def leaderboard(runs: Runs, ranking: Ranking) -> pd.DataFrame:
    """A row for each method in each setting, ranked within the setting. Ties go to the shorter list."""
    keys, finished = runs.context + runs.method, runs.finished
    defined = [name for name in runs.metrics if finished[name].notna().any()]
    board = summarise(finished, keys, runs.scales_of("fidelity", *defined))

    seeds_of_each = (
        [runs.records[run_id].details for run_id in ids] for _, ids in finished.groupby(keys, sort=False)["id"]
    )
    board = board.join(pd.DataFrame(map(stability, seeds_of_each)))

    failed = runs.table.assign(failed=runs.table["status"] == "failed").groupby(keys, sort=False)["failed"].sum()
    # A setting whose runs all failed has no row yet.
    board = board.merge(failed.reset_index(), on=keys, how="outer" if failed.any() else "left", sort=False)

    board = board.assign(place=board.groupby(runs.setting, sort=False).ngroup(), pareto=pareto(board, runs.context))
    ascending = {"place": True, ranking.metric: ranking.lowest_first}
    ascending.setdefault("n_rules", True)
    return board.sort_values(list(ascending), ascending=list(ascending.values())).drop(columns="place")


def label(row: pd.Series | Mapping[str, Any], keys: list[str]) -> str:
    """A row's settings in a few words, such as "gridex depth=2"."""
    words = []
    for key in keys:
        if row[key] != "":
            speaks_for_itself = key in (*GROUPS, "version")
            words.append(str(row[key]) if speaks_for_itself else f"{key.rpartition('.')[2]}={row[key]}")
    return " ".join(words)


def pareto(board: pd.DataFrame, within: list[str], size: str = "n_rules") -> pd.Series:
    """Whether no other row of the same context is both as faithful and as short, and better at one."""
    front = pd.Series(False, board.index)
    for _, own in board.dropna(subset="fidelity").groupby(within, sort=False):
        best_at_size = own.groupby(size)["fidelity"].max()
        best_when_shorter = best_at_size.cummax().shift(fill_value=-np.inf)
        improving = best_at_size[best_at_size > best_when_shorter]
        front[own.index] = own["fidelity"] == own[size].map(improving)
    return front


def stability(seeds: list[Details]) -> dict[str, Any]:
    """How far the lists of different seeds agree: in their decisions, in their features, and word for word."""
    seeds = seeds[:_STABILITY_SEEDS]
    if len(seeds) < 2:
        return dict.fromkeys(["stability_decisions", "stability_features", "stability_lists"], np.nan)
    features = [set(details.features) for details in seeds]
    overlaps = [len(one & other) / len(one | other) if one | other else 1 for one, other in combinations(features, 2)]
    return {
        "stability_decisions": _agreement([details.decisions for details in seeds]),
        "stability_features": np.mean(overlaps),
        "stability_lists": max(Counter(details.rules for details in seeds).values()) / len(seeds),
    }


def _agreement(decisions: list[str | None]) -> float:
    """The chance that two seeds' lists decide a row alike."""
    if None in decisions:
        return np.nan
    by_seed_and_row = np.array(decisions).view(np.uint32).reshape(len(decisions), -1)  # each character as a number
    votes = np.array([(by_seed_and_row == outcome).sum(axis=0) for outcome in np.unique(by_seed_and_row)])
    agreeing_pairs = (votes * (votes - 1)).sum(axis=0)
    return agreeing_pairs.mean() / (len(decisions) * (len(decisions) - 1))
