"""Whether the rules use a protected attribute, and whether they show the same disparity as the decisions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rulelens.auditing import Context, Finding, Measurement, Population, Predictions, Result, check
from rulelens.auditing.checks.impact.figures import Impact
from rulelens.auditing.wording import some, spell_ratio
from rulelens.fairness.groups import Counts
from rulelens.tables.columns import is_among

DISTORTION = 0.1  # in the impact ratio: half the way from parity to the four-fifths line


@dataclass(frozen=True)
class RuleImpact:
    """Whether the attribute, or a column that encodes it, can change the rules' outcome, and each group's ratio."""

    used_by_rules: bool
    rule_impact_ratios: tuple[float | None, ...] = ()


@check("Rules", topic="rules", position=50, can_flag=False, in_sweeps=True, inline=True)
def rule_impact(population: Population, predictions: Predictions, context: Context) -> Result[RuleImpact]:
    attribute, explanation = context.attribute, predictions.explained
    used = [column for column in attribute.columns if explanation.rules.uses(column)]
    uses_own_column = any(column in used for column in attribute.grouping.columns)
    metrics = [Measurement("uses_protected", uses_own_column, "yes_no")]
    figures = RuleImpact(used_by_rules=bool(used))
    decided = None if predictions.task == "regression" else context.result_of("impact").published
    if decided is None or explanation.abstains:  # Rules that decide only some people have no impact ratio.
        return Result(metrics=metrics, figures=figures, published=figures)

    counts = Counts(
        attribute.grouping, is_among(explanation.outcomes, predictions.favorable), weights=population.weights
    )
    ratios, shown = [], []
    for code in range(len(attribute.grouping.labels)):
        ratio = counts.disparate_impact(code, attribute.reference)
        ratios.append(None if math.isnan(ratio) else ratio)
        shown.append(None if attribute.withheld & {code, attribute.reference} else ratios[-1])
    return Result(
        findings=list(_distortion(decided, shown, attribute.name)),
        metrics=metrics,
        figures=replace(figures, rule_impact_ratios=tuple(ratios)),
        published=replace(figures, rule_impact_ratios=tuple(shown)),
    )


def _distortion(decided: Impact, by_rules: list[float | None], name: str) -> Iterator[Finding]:
    distorted = []
    for group, ratio in zip(decided.groups, by_rules, strict=True):
        if group.impact_ratio is None or group.too_small or group.group == decided.reference:
            continue
        if ratio is None or abs(ratio - group.impact_ratio) > DISTORTION:
            real = spell_ratio(group.impact_ratio)
            distorted.append(f"{spell_ratio(ratio)} for “{group.name}” where the decisions give {real}")
    if distorted:
        text = f"The rules distort the disparity by {name}: their impact ratio is {some(distorted)}."
        yield Finding("caution", f"{text} Take the size of any gap from the group table, not from the rules.")
