"""Like for like: the gap that remains among people who are alike in the controls."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulelens.auditing import (
    Attribute,
    Context,
    Finding,
    Number,
    Population,
    Predictions,
    Result,
    Row,
    Table,
    check,
)
from rulelens.auditing.checks.common import harms, learned
from rulelens.auditing.checks.common.gaps import (
    MINOR_SHARE,
    Unit,
    closing_findings,
    flagged_with_figures,
    gap_table,
    is_single,
    published,
    unjudged,
    verdict,
)
from rulelens.auditing.wording import some
from rulelens.fairness.gaps import SMALLEST_GAP, Gap
from rulelens.fairness.groups import SMALL
from rulelens.fairness.proxies import STRONG
from rulelens.tables.groups import group_name

# No model of the decisions is perfect, and with enough rows its small errors are significant.
PRACTICAL_SHARE = 0.04  # of the selection rate
PRACTICAL_SPREAD = 0.05  # of an amount's standard deviation

_FEW_COUNTERPARTS = 0.5
_LIMIT = (
    "Like for like holds only the controls equal. A gap may come from something that the table lacks, "
    "and a control that is itself biased hides that bias."
)


@dataclass(frozen=True)
class LikeForLike:
    """Each group against the reference, among people who are alike.

    Attributes
    ----------
    proxy_controls
        The controls that give the attribute away, and so may explain bias away.
    rows
        How many the gaps are estimated on. It is 0 if the model reads only controls, so that every gap is exactly 0.
    overlaps
        For each gap, the share of its group that has counterparts in the reference group.
    """

    flagged: bool
    controls: tuple[str, ...]
    proxy_controls: tuple[str, ...]
    rows: int
    gaps: tuple[Gap, ...]
    overlaps: tuple[float | None, ...]


@check(
    "Like for like",
    question="Does a gap remain among people who are alike?",
    position=32,
    can_flag=is_single,
    share=MINOR_SHARE,
    reads_rules=False,
    in_sweeps="on request",
)
def like_for_like(population: Population, predictions: Predictions, context: Context) -> Result[LikeForLike]:
    attribute, controls = context.attribute, learned.controls(population, context)
    if attribute.is_intersection or not attribute.compared or not predictions.spread:
        return Result()
    if not controls:
        text = f"By {attribute.name}, there is no other column in which to hold people alike."
        return Result([Finding("note", text)], unjudged="needs features")
    ranked = learned.ranked_proxies(population, context)
    proxies = tuple(proxy.feature for proxy in ranked if proxy.strength >= STRONG and proxy.feature in controls)
    if learned.reads_only_controls(population, predictions, context):
        rows, gaps = 0, [Gap(label, "like_for_like", gap=0.0, p_value=1.0) for label in attribute.compared.values()]
        overlaps: list[float | None] = [None] * len(gaps)
    else:
        rows = len(learned.known_rows(population, context).rows)
        gaps, overlaps = _estimate(population, predictions, context)
        if any(gap.flagged for gap in gaps):
            exact = _small_exact_gaps(population, predictions, context)
            gaps = [exact.get(gap.group, gap) if gap.flagged else gap for gap in gaps]
    figures = LikeForLike(any(gap.flagged for gap in gaps), controls, proxies, rows, tuple(gaps), tuple(overlaps))
    shown = replace(figures, gaps=published(gaps, attribute))
    unit = Unit.of(predictions)

    def describe(size: str, better: str) -> str:
        return f"Even among people who are otherwise alike, {harms.shortfall(size, predictions)} than {better}."

    return Result(
        findings=list(_findings(shown, attribute, predictions)),
        tables=[_table(shown, attribute, unit)] if rows else [],
        metrics=verdict("like_for_like", figures.flagged, (gap.gap for gap in shown.gaps)),
        limits=[_LIMIT],
        figures=figures,
        published=shown,
        harms=list(harms.by_size(shown.gaps, attribute, predictions.sign, unit, describe)),
        unjudged=unjudged(gaps, unit) if rows else "needs controls",
    )


def _estimate(
    population: Population, predictions: Predictions, context: Context
) -> tuple[list[Gap], list[float | None]]:
    attribute = context.attribute
    gaps = {code: Gap(label, "like_for_like") for code, label in attribute.compared.items()}
    overlaps: dict[int, float | None] = dict.fromkeys(gaps)
    sizes = np.bincount(learned.known_rows(population, context).codes, minlength=len(attribute.grouping.labels))
    for code in gaps:
        if min(sizes[code], sizes[attribute.reference]) < SMALL:
            continue
        adjustment = learned.adjustment(population, predictions, context)
        overlaps[code] = adjustment.overlap(code, attribute.reference)
        estimate = adjustment.gap(code, attribute.reference)
        if estimate is not None:
            practical = _practical(population, predictions, attribute)
            doubt = adjustment.doubt(code, attribute.reference, estimate.value)
            gaps[code] = gaps[code].estimated(estimate, practical, context.alpha / attribute.comparisons, doubt)
    return list(gaps.values()), list(overlaps.values())


def _small_exact_gaps(population: Population, predictions: Predictions, context: Context) -> dict[tuple, Gap]:
    """By group, the gaps that the flip test shows to be too small to matter.

    If the model reads only the controls and the attribute, people who are alike differ by just what a flip changes.
    An estimate can be far larger, since on its training rows a model repeats the gaps in the labels.
    """
    attribute, blackbox = context.attribute, predictions.blackbox
    if blackbox is None or set(blackbox.inputs) - {*learned.controls(population, context), *attribute.columns}:
        return {}
    flipped: Any = context.result_of("treatment").figures
    if flipped.flagged:
        return {}
    practical = _practical(population, predictions, attribute)
    exact = [replace(gap, own=None, reference=None) for gap in flipped.amounts]
    for flips in flipped.comparisons:
        # The group's own members may be nearer to the model's boundary than people in general are.
        if abs(flips.members_gain - flips.members_lose) < practical * flips.members:
            exact.append(
                Gap(flips.group, "", gap=flips.decision_gap, interval=flips.decision_interval, p_value=flips.p_value)
            )
    return {
        gap.group: replace(gap, measure="like_for_like", detectable=practical)
        for gap in exact
        if gap.gap is not None and abs(gap.gap) < practical
    }


def _practical(population: Population, predictions: Predictions, attribute: Attribute) -> float:
    if predictions.task == "regression":
        return PRACTICAL_SPREAD * predictions.spread
    rate = population.rate(predictions.selected, among=attribute.reference_members).value or 0
    return max(PRACTICAL_SHARE * min(rate, 0.5), SMALLEST_GAP)  # Where most are selected, it is refusals that count.


def _findings(figures: LikeForLike, attribute: Attribute, predictions: Predictions) -> Iterator[Finding]:
    name, reference, unit = attribute.name, attribute.reference_name, Unit.of(predictions)
    alike = f"among people who are alike in {some(figures.controls)}"
    if not figures.rows:
        yield Finding("note", f"By {name}, there is no gap {alike}, as the model reads nothing else.")
    else:
        flagged = [_comparison(gap, value, reference, predictions) for gap, value in flagged_with_figures(figures.gaps)]
        if flagged:
            yield Finding("flag", f"By {name}, {alike}, {some(flagged)}. That is unlikely to be chance.")
        yield from closing_findings(figures.gaps, attribute, "among people who are alike", unit)

    scarce = [
        f"{overlap:.0%} of “{group_name(gap.group)}”"
        for gap, overlap in zip(figures.gaps, figures.overlaps, strict=True)
        if overlap is not None and overlap < _FEW_COUNTERPARTS
    ]
    if scarce:
        text = f"Only {some(scarce)} have counterparts in “{reference}”, so like for like says little about the rest."
        yield Finding("caution", text)
    if figures.proxy_controls:
        text = f"Like for like holds {some(figures.proxy_controls)} equal, which partly gives {name} away."
        yield Finding("caution", f"{text} Bias that acts through it is explained away; --control names other controls.")


def _comparison(gap: Gap, value: float, reference: str, predictions: Predictions) -> str:
    """The group that is worse off comes first, even if it is the reference."""
    worse, better = group_name(gap.group), reference
    if value * predictions.sign > 0:
        worse, better = better, worse
    size = Unit.of(predictions).size(value)
    if predictions.task == "regression":
        return f"“{worse}” gets {size} {'less' if predictions.sign > 0 else 'more'} than “{better}” on average"
    return f"“{worse}” gets “{predictions.favorable_name}” {size} less often than “{better}”"


def _table(figures: LikeForLike, attribute: Attribute, unit: Unit) -> Table:
    table = gap_table(f"Like for like, against {attribute.reference_name}", figures.gaps, attribute, unit)
    rows = [
        Row(row.label, ["" if overlap is None else Number(overlap, "whole percent"), *row.cells], row.flagged)
        for row, overlap in zip(table.rows, figures.overlaps, strict=True)
    ]
    return replace(table, columns=["Group", "Have a counterpart", *table.columns[1:]], rows=rows)
