"""Measure each group's rate against the reference's."""

from rulelens.auditing import Attribute, Context, Population, Predictions, Result, check
from rulelens.auditing.checks.common.gaps import verdict
from rulelens.auditing.checks.impact import display, sentences
from rulelens.auditing.checks.impact.figures import UNKNOWN, Impact, published
from rulelens.auditing.result import TOO_LITTLE, Harm
from rulelens.fairness.gaps import detectable_difference, under_four_fifths
from rulelens.fairness.groups import FOUR_FIFTHS, Counts


@check(
    "Outcomes",
    question="Does a group get the outcome much less often?",
    position=10,
    reads_rules=False,
    in_sweeps=True,
    inline=True,
)
def impact(population: Population, predictions: Predictions, context: Context) -> Result[Impact]:
    """For amounts, someone is selected if strictly better than the median: New York City's scoring rate."""
    attribute, selected = context.attribute, predictions.selected
    grouping = attribute.grouping
    is_scored = predictions.task == "regression"
    counts = Counts(grouping, selected, None if is_scored else population.labels, population.weights)
    unknown = grouping.codes == UNKNOWN
    figures = Impact(
        unknown=int(unknown.sum()),
        unknown_selected=int(selected[unknown].sum()),
        unknown_rate=population.rate(selected, among=unknown).value,
        reference=grouping.labels[attribute.reference],
        groups=counts.measures(attribute.reference, context.alpha, attribute.named),
        detectable_ratio=_detectable_ratio(counts, attribute, context.alpha),
    )
    shown = published(figures, counts, attribute, population.min_cell)
    findings = sentences.findings(shown, attribute.name, population, predictions.favorable_name)
    flagged = any(finding.level == "flag" for finding in findings)
    harms = list(sentences.worse_off(shown, attribute, predictions, context.alpha / attribute.comparisons))
    return Result(
        findings=findings,
        tables=[display.table(shown, population.weights is not None, is_scored)],
        metrics=verdict("impact", flagged, (group.parity_difference for group in shown.groups if not group.too_small)),
        figures=figures,
        published=shown,
        harms=harms,
        charts=list(display.charts(shown, predictions)),
        unjudged=_doubt(figures, shown, harms),
    )


def _doubt(figures: Impact, shown: Impact, harms: list[Harm]) -> str:
    """A ratio that is far from even but may be chance does not clear the attribute, and nor do unequal refusals."""
    could_see = figures.detectable_ratio is not None and figures.detectable_ratio >= float(FOUR_FIFTHS)
    ratios = [group.impact_ratio for group in shown.groups if group.impact_ratio is not None and not group.too_small]
    if not could_see or any(under_four_fifths(ratio, 1) for ratio in ratios):
        return TOO_LITTLE
    return "refused more often" if harms else ""


def _detectable_ratio(counts: Counts, attribute: Attribute, alpha: float) -> float | None:
    usual = counts.selection(attribute.reference)
    largest = max(map(counts.selection, attribute.compared), key=lambda rate: rate.size, default=None)
    if largest is None or not largest.size or not usual.value:
        return None
    gap = detectable_difference(largest, usual, alpha / attribute.comparisons)
    return min(max(1 - gap / usual.value, 0), float(FOUR_FIFTHS))
