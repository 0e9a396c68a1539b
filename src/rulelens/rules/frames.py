"""A rule list as a table, with how much of some rows each rule decides and how often it is right."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rulelens.rules.rule import Rule


def described(rules: Sequence[Rule]) -> pd.DataFrame:
    columns = {
        "conditions": [rule.premise for rule in rules],
        "outcome": [rule.outcome for rule in rules],
        "features": [rule.features for rule in rules],
    }
    return pd.DataFrame(columns, pd.RangeIndex(1, len(rules) + 1, name="rule"))


def measured(rules: Sequence[Rule], first: np.ndarray, errors: np.ndarray | None, regression: bool) -> pd.DataFrame:
    """`first` is each row's deciding rule, and `errors` its loss, if the right outcomes are known."""
    table, numbers = described(rules), first + 1
    table["n"] = pd.Series(numbers).value_counts().reindex(table.index, fill_value=0)
    table["support"] = table["n"] / len(first)
    if errors is None:
        return table
    mean_errors = pd.Series(errors).groupby(numbers).mean()
    return table.assign(mean_error=mean_errors) if regression else table.assign(precision=1 - mean_errors)
