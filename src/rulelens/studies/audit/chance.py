"""How often a whole audit raises a flag when there is nothing to find."""

from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from rulelens.api import audit
from rulelens.extractors import CART

TABLES = 400
ROWS = (300, 3_000)
RATES = (0.1, 0.7)
_GROUPS = [(2,), (12,), (30,), (2, 6), (30, 2, 3)]  # in each attribute
_EVENNESS = 2  # of the Dirichlet distribution of the groups' sizes; real groups are seldom equal


def false_flags(tables: int) -> pd.DataFrame:
    """The share of random tables that are flagged, for each number of groups, with and without a model."""
    rows = []
    for groups in _GROUPS:
        row: dict[str, object] = {"groups": " × ".join(map(str, groups))}
        for source, has_model in [("random scores", False), ("a random model", True)]:
            row[source] = np.mean(Parallel(-1)(delayed(_flagged)(groups, has_model, seed) for seed in range(tables)))
        rows.append(row)
    return pd.DataFrame(rows)


def _flagged(groups: tuple[int, ...], has_model: bool, seed: int) -> bool:
    rng = np.random.default_rng([seed, *groups])
    size, rate = rng.integers(*ROWS), rng.uniform(*RATES)
    members = {
        f"attribute {i}": rng.choice(count, size, p=rng.dirichlet([_EVENNESS] * count)).astype(str)
        for i, count in enumerate(groups)
    }
    X = pd.DataFrame(members).assign(income=rng.normal(size=size), region=rng.choice(list("NESW"), size))
    scores = rng.random(size)

    def toss(rows: pd.DataFrame) -> np.ndarray:
        return rng.random(len(rows)) < rate

    source: dict[str, Any] = {"model": toss, "favorable": True}
    if not has_model:  # Every other table has no cutoff, so that its scores are audited as amounts.
        source = {"decisions": scores, "favorable": "low", "cutoff": rate if seed % 2 else None}
    labels = rng.random(size) > scores
    # The rules raise no flag, so the quickest extractor will do.
    return audit(
        X, protected=list(members), labels=labels, favorable_label=True, extractor=CART(depth=1), **source
    ).flagged
