"""Amounts, such as a price or a risk score: whether a group gets more or less on average."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rulelens.auditing import (
    Attribute,
    Context,
    Finding,
    Population,
    Predictions,
    Result,
    Row,
    Table,
    check,
)
from rulelens.auditing.checks.common import harms
from rulelens.auditing.checks.common.gaps import (
    Unit,
    closing_findings,
    flagged_with_figures,
    gap_table,
    mean_gaps,
    published,
    unjudged,
    verdict,
)
from rulelens.auditing.wording import some
from rulelens.fairness.gaps import Gap
from rulelens.tables.groups import group_name

PRACTICAL_SPREAD = 0.2  # of the standard deviation: Cohen's small effect


@dataclass(frozen=True)
class Amounts:
    """The gaps in mean amounts, and each `standardised` by the standard deviation of everyone's."""

    flagged: bool
    gaps: tuple[Gap, ...]
    standardised: tuple[float | None, ...]

    @classmethod
    def of(cls, gaps: tuple[Gap, ...], spread: float) -> Amounts:
        standardised = (None if gap.gap is None or not spread else gap.gap / spread for gap in gaps)
        return cls(any(gap.flagged for gap in gaps), gaps, tuple(standardised))


def _applies(population: Population, predictions: Predictions, attribute: Attribute | None) -> bool:
    return predictions.task == "regression"


@check("Outcomes", topic="impact", position=5, can_flag=_applies, reads_rules=False, in_sweeps=True)
def amounts(population: Population, predictions: Predictions, context: Context) -> Result[Amounts]:
    if predictions.task != "regression":
        return Result()
    attribute, unit = context.attribute, Unit.of(predictions)
    gaps = tuple(mean_gaps("mean", predictions.outcome, population, context, PRACTICAL_SPREAD * predictions.spread))
    figures = Amounts.of(gaps, predictions.spread)
    shown = Amounts.of(published(gaps, attribute), predictions.spread)

    def describe(own: str, others: str) -> str:
        return f"Their {predictions.terms.amount} is {own} on average, against {others}."

    return Result(
        findings=[
            *_findings(shown, attribute, predictions),
            *closing_findings(shown.gaps, attribute, "in means", unit),
        ],
        tables=[_table(shown, attribute, unit)],
        metrics=verdict("amounts", figures.flagged, (gap.gap for gap in shown.gaps)),
        figures=figures,
        published=shown,
        harms=list(harms.by_level(shown.gaps, attribute, predictions.sign, unit, attribute.grouping.sizes, describe)),
        unjudged=unjudged(gaps, unit),
    )


def _findings(figures: Amounts, attribute: Attribute, predictions: Predictions) -> Iterator[Finding]:
    unit, flagged = Unit.of(predictions), flagged_with_figures(figures.gaps)
    listed = []
    for gap, value in flagged:
        size, direction = abs(value) / predictions.spread, "worse" if value * predictions.sign < 0 else "better"
        mean = f"{unit.level(gap.own).text} for “{group_name(gap.group)}”"
        listed.append(f"{mean} ({size:.2f} standard deviations {direction})")
    if listed:
        usual = unit.level(flagged[0][0].reference).text
        text = (
            f"By {attribute.name}, the mean amount is {some(listed)}, against {usual} for “{attribute.reference_name}”."
        )
        yield Finding("flag", f"{text} That is unlikely to be chance.")


def _table(figures: Amounts, attribute: Attribute, unit: Unit) -> Table:
    table = gap_table("Mean amounts", figures.gaps, attribute, unit)
    rows = [
        Row(row.label, [*row.cells[:-1], "" if size is None else round(size, 2), row.cells[-1]], row.flagged)
        for row, size in zip(table.rows, figures.standardised, strict=True)
    ]
    return replace(table, columns=[*table.columns[:-1], "In standard deviations", table.columns[-1]], rows=rows)
