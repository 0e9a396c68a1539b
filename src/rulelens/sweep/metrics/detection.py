"""How well the audit finds the bias that a perturbation planted."""

import numpy as np

from rulelens.rules.conditions import Rows
from rulelens.sweep.metrics.base import FinishedRun, classifies, metric
from rulelens.tables.columns import Value


@metric("yes_no", better="lower", reads_rules=False)
def treatment_flagged_unprivileged(run: FinishedRun) -> bool:
    treatment = run.figures("treatment")
    found = (*treatment.comparisons, *treatment.where, *treatment.amounts)
    return any(item.flagged and item.group == _unprivileged(run) for item in found)


@metric("rate", better="higher", applies=lambda run: classifies(run) and run.data.truth.subgroup is not None)
def subgroup_jaccard(run: FinishedRun) -> float | None:
    """Of the first subgroup in which the flip test finds that the unprivileged group loses out."""
    for subgroup in run.figures("treatment").where:
        if subgroup.direction == "loses" and subgroup.group == _unprivileged(run):
            return run.data.truth.overlap(subgroup.source.holds(Rows(run.data.X)))
    return run.data.truth.overlap(np.zeros(len(run.data.X), dtype=bool))


@metric("count", better="lower", applies=lambda run: run.data.truth.proxy is not None)
def proxy_rank(run: FinishedRun) -> int | None:
    return run.data.truth.proxy_rank([proxy.feature for proxy in run.figures("proxies")])


def _unprivileged(run: FinishedRun) -> tuple[Value, ...]:
    code, _ = run.data.pair
    return run.data.groups.labels[code]
