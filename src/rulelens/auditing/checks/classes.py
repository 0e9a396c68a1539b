"""Where there are more than two outcomes: whether a group gets any one of them more or less often."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulelens.auditing import Attribute, Context, Finding, Population, Predictions, Result, check
from rulelens.auditing.checks.common.gaps import (
    MINOR_SHARE,
    POINTS,
    closing_findings,
    flagged_with_figures,
    gap_table,
    is_single,
    published,
    unjudged,
    verdict,
)
from rulelens.auditing.result import Harm
from rulelens.auditing.wording import percents, quoted, some
from rulelens.fairness.gaps import Gap
from rulelens.fairness.rates import Rate
from rulelens.tables.columns import factorize
from rulelens.tables.groups import group_name

_DESCRIBED = 2  # outcomes in the summary


@dataclass(frozen=True)
class Classes:
    """A gap for each outcome and group. Its `measure` is the outcome."""

    flagged: bool
    gaps: tuple[Gap, ...]


def _applies(population: Population, predictions: Predictions, attribute: Attribute | None) -> bool:
    return is_single(population, predictions, attribute) and len(predictions.classes) > 2


@check("Outcomes", topic="impact", position=15, can_flag=_applies, share=MINOR_SHARE, reads_rules=False, in_sweeps=True)
def classes(population: Population, predictions: Predictions, context: Context) -> Result[Classes]:
    attribute = context.attribute
    if not _applies(population, predictions, attribute):
        return Result()
    gaps = tuple(_gaps(population, predictions, context))
    flagged, shown = any(gap.flagged for gap in gaps), published(gaps, attribute)
    return Result(
        findings=[*_findings(shown, attribute), *closing_findings(shown, attribute, "in any one outcome", POINTS)],
        tables=[gap_table("Each outcome", shown, attribute, POINTS)],
        metrics=verdict("classes", flagged, (gap.gap for gap in shown)),
        figures=Classes(flagged, gaps),
        published=Classes(flagged, shown),
        harms=list(_harms(shown, attribute)),
        unjudged=unjudged(gaps, POINTS),
    )


def _gaps(population: Population, predictions: Predictions, context: Context) -> Iterator[Gap]:
    attribute, weights = context.attribute, population.row_weights
    codes, outcomes = factorize(predictions.decisions)
    hits, squares = (attribute.grouping.tally(codes, len(outcomes), weights**power) for power in (1, 2))
    # An outcome that only a few people get could be a remark about one of them.
    common = np.flatnonzero(np.bincount(codes) >= population.min_cell).tolist()

    def rate(group: int, outcome: int) -> Rate:
        return Rate(hits[group, outcome], hits[group].sum(), squares[group].sum())

    for outcome in common:
        alpha = context.alpha / (len(common) * attribute.comparisons)
        for code, group in attribute.compared.items():
            gap = Gap(group, str(outcomes[outcome]))
            is_private = attribute.grouping.sizes[[code, attribute.reference]].min() < population.min_cell
            yield gap if is_private else gap.between(rate(code, outcome), rate(attribute.reference, outcome), alpha)


def _harms(gaps: tuple[Gap, ...], attribute: Attribute) -> Iterator[Harm]:
    """Another check judges who gets a favourable outcome. Among the rest, none is known to be worse."""
    flagged = [gap for gap, _ in flagged_with_figures(gaps)]
    for group in dict.fromkeys(gap.group for gap in flagged):
        widest = [gap for gap in flagged if gap.group == group][:_DESCRIBED]
        own, usual = (percents([getattr(gap, side) for gap in widest]) for side in ("own", "reference"))
        got = some([f"{share} got {quoted(gap.measure)}" for share, gap in zip(own, widest, strict=True)])
        text = f"Of them, {got}, against {some(usual)} of {attribute.called(attribute.reference)}."
        code = attribute.grouping.labels.index(group)
        people = attribute.grouping.sizes[code] * abs(widest[0].gap or 0)
        yield Harm(code, people, text, (attribute.reference,), ranked=False)


def _findings(gaps: tuple[Gap, ...], attribute: Attribute) -> Iterator[Finding]:
    listed = []
    for gap, _ in flagged_with_figures(gaps):
        own, usual = percents([gap.own or 0, gap.reference or 0])
        listed.append(f"“{gap.measure}” goes to {own} of “{group_name(gap.group)}” against {usual}")
    if listed:
        yield Finding(
            "flag", f"By {attribute.name}, outcomes differ from “{attribute.reference_name}”: {some(listed)}."
        )
