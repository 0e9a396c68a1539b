"""Audit one table, and then another with the first as its baseline."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from rulelens.api import audit
from rulelens.data import load_dataset
from rulelens.extractors import CART
from rulelens.studies.pages import Files, Runner, page, percentages

ROWS = 10_000
BEFORE, AFTER = 0.9, 0.75  # impact ratios
_RATES = (0.6, 0.3, 0.1)  # at which the reference group is selected
_SHARES = (0.5, 0.3, 0.1)  # of the people who are in the other group
_SEEDS = 200
# For each real table: its attributes, and a column that stands in for a score, with its cutoff and favourable side.
_TABLES = {
    "compas": (["race", "sex", "age"], "priors_count", 2, "low"),
    "adult": (["sex", "race"], "education-num", 13, "high"),
    "german": (["age"], "duration", 24, "low"),
}


def run(sweep: Runner) -> Files:
    """No sweep is needed, since these are audits of decisions."""
    seeds = sweep.seeds or _SEEDS
    made_up = pd.DataFrame(product(_RATES, _SHARES), columns=["reference's rate", "group's share"])
    made_up[["no change", f"fall to {AFTER}"]] = [_tripped(_drawn, seeds, *case) for case in made_up.to_numpy()]
    halves = pd.DataFrame(
        {"tripped": [_tripped(_halves, seeds, name)[0] for name in _TABLES]}, pd.Index(_TABLES, name="table")
    )
    shown = {"made_up": percentages(made_up, 1).drop(columns="index"), "halves": percentages(halves, 1)}
    return {
        "README.md": page(__package__, **shown, seeds=seeds, rows=ROWS, before=BEFORE, after=AFTER),
        "drawn.csv": made_up,
        "halves.csv": halves.reset_index(),
    }


def _tripped(trial: Callable[..., list[bool]], seeds: int, *case: object) -> np.ndarray:
    return np.mean(Parallel(-1)(delayed(trial)(seed, *case) for seed in range(seeds)), axis=0)


def _drawn(seed: int, rate: float, share: float) -> list[bool]:
    rng = np.random.default_rng([seed, round(100 * rate), round(100 * share)])

    def table(ratio: float) -> pd.DataFrame:
        is_member = rng.random(ROWS) < share
        return pd.DataFrame(
            {"member": is_member, "selected": rng.random(ROWS) < np.where(is_member, rate * ratio, rate)}
        )

    return _trips(
        table(BEFORE), [table(BEFORE), table(AFTER)], protected="member", decisions="selected", favorable=True
    )


def _halves(seed: int, name: str) -> list[bool]:
    data, (protected, score, cutoff, side) = load_dataset(name), _TABLES[name]
    table = data.X[[*protected, score]].assign(truth=data.y)
    drawn = table.sample(min(len(table), ROWS), random_state=seed)
    options = {
        "decisions": score,
        "cutoff": cutoff,
        "favorable": side,
        "labels": "truth",
        "favorable_label": data.favorable,
    }
    return _trips(drawn.iloc[::2], [drawn.iloc[1::2]], protected=protected, **options)


def _trips(before: pd.DataFrame, later: list[pd.DataFrame], **options: Any) -> list[bool]:
    baseline = audit(before, extractor=CART(depth=1), **options)
    results = (audit(table, extractor=CART(depth=1), baseline=baseline, **options) for table in later)
    return [any(own.level == "flag" and own.topic == "change" for own in result.findings) for result in results]
