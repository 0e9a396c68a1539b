"""Whether the black box gives the same people the same answers when it is asked again."""

import numpy as np

from rulelens.auditing import Context, Finding, Population, Predictions, Result, check
from rulelens.auditing.wording import percents

_ROWS = 2_000  # enough to see one answer in 500 change


@check("Identical people", topic="treatment", position=31, per_attribute=False, can_flag=False, reads_rules=False)
def variation(population: Population, predictions: Predictions, context: Context) -> Result[float]:
    blackbox = predictions.blackbox
    if blackbox is None:
        return Result()
    rows = population.X.iloc[context.rng.permutation(len(population))[:_ROWS]]
    order = context.rng.permutation(len(rows))  # A model with a fixed seed varies only if the order does.
    first, second = blackbox.predict(rows)[order], blackbox.predict(rows.iloc[order])
    # An amount may differ in its last digits with the order of a sum.
    changed_rows = ~np.isclose(first, second) if predictions.task == "regression" else first != second
    share = float(np.mean(changed_rows))
    findings = []
    if share:
        (changed,) = percents([share])
        text = f"The model's answers vary: asked twice about the same people, it changed {changed} of them."
        findings.append(Finding("caution", f"{text} Only changes by group beyond that are flagged."))
    return Result(findings, figures=share, published=share)
