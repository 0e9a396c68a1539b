"""Calibration: whether a score means the same, and ranks people as well, in every group."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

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
from rulelens.auditing.charts import MOST_SERIES, Axis, Lines, Series
from rulelens.auditing.checks.common import harms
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
from rulelens.auditing.checks.common.scores import LEAST_VARIANCE, are_probabilities, score_bands, wide_bands
from rulelens.auditing.result import TOO_LITTLE
from rulelens.auditing.wording import percents, some
from rulelens.fairness.adjustment import Adjustment
from rulelens.fairness.gaps import SMALLEST_GAP, Estimate, Gap, auc
from rulelens.fairness.groups import SMALL, UNLABELLED
from rulelens.fairness.rates import ALPHA, Range
from rulelens.tables.columns import Value
from rulelens.tables.groups import group_name

PRACTICAL_SHARE = 0.1  # of the rate of the rarer label

_PEOPLE_TO_A_POINT = 100  # Fewer make a line too jagged to read.
_CHART_HELP = "If a score means the same for everyone, the groups’ lines lie on top of each other."


@dataclass(frozen=True)
class GroupScores:
    """One group's labelled people. `mean_score` is None unless the scores are probabilities."""

    group: tuple[Value, ...]
    n: int
    mean_score: float | None = None
    base_rate: float | None = None
    auc: float | None = None
    auc_interval: Range | None = None


@dataclass(frozen=True)
class Calibration:
    """A gap is in how often the true label is favourable, among people with the same score."""

    flagged: bool
    gaps: tuple[Gap, ...]
    groups: tuple[GroupScores, ...]


def _applies(population: Population, predictions: Predictions, attribute: Attribute | None) -> bool:
    return is_single(population, predictions, attribute) and population.labels is not None and predictions.has_scores


@check(
    "Meaning of scores",
    question="Does a score mean the same for every group?",
    position=25,
    can_flag=_applies,
    share=MINOR_SHARE,
    reads_rules=False,
    in_sweeps="on request",
)
def calibration(population: Population, predictions: Predictions, context: Context) -> Result[Calibration]:
    attribute = context.attribute
    if attribute.is_intersection or population.amounts is not None:
        return Result()
    if population.labels is None or predictions.scores is None:
        return Result(unjudged="needs labels" if predictions.has_scores else "needs scores")
    codes, weights = attribute.grouping.codes, population.row_weights
    rows = np.flatnonzero((codes >= 0) & (population.labels != UNLABELLED) & (weights > 0))
    if not len(rows):
        return Result(unjudged=TOO_LITTLE)
    scores, deserving = predictions.scores[rows], population.labels[rows] == 1
    adjustment = Adjustment.in_strata(score_bands(scores), codes[rows], weights[rows], deserving.astype(float))
    rate = np.average(deserving, weights=weights[rows])
    practical = max(PRACTICAL_SHARE * min(rate, 1 - rate), SMALLEST_GAP)

    gaps = []
    for code, group in attribute.compared.items():
        gap, estimate = Gap(group, "calibration"), adjustment.gap(code, attribute.reference)
        gaps.append(
            gap if estimate is None else gap.estimated(estimate, practical, context.alpha / attribute.comparisons)
        )
    groups = tuple(_by_group(adjustment, scores, attribute, population.min_cell))
    figures = Calibration(any(gap.flagged for gap in gaps), tuple(gaps), groups)

    public = [GroupScores(own.group, own.n) if code in attribute.withheld else own for code, own in enumerate(groups)]
    shown = replace(figures, gaps=published(gaps, attribute), groups=tuple(public))
    title = f"How often the true label is favourable at the same score, against {attribute.reference_name}"
    misses = _misses(adjustment, scores, groups)

    def describe(size: str, better: str) -> str:
        truth = f"their true outcome was {predictions.terms.true.good.adjective}"
        return f"The scores underrate them: at the same score, {truth} {size} more often than for {better}."

    return Result(
        findings=[
            *_findings(shown, attribute),
            *_on_misses(shown.groups, misses, practical),
            *closing_findings(shown.gaps, attribute, "in what a score means", POINTS),
        ],
        tables=[gap_table(title, shown.gaps, attribute, POINTS), _table(shown)],
        metrics=verdict("calibration", figures.flagged, (gap.gap for gap in shown.gaps)),
        figures=figures,
        published=shown,
        evidence=max((abs(miss.value) / miss.error for miss in misses.values()), default=0),
        harms=list(harms.by_size(shown.gaps, attribute, -1, POINTS, describe)),
        charts=list(_charts(adjustment, predictions.scores_as_stated[rows], shown.groups, predictions)),
        unjudged=unjudged(gaps, POINTS),
    )


def _charts(
    rows: Adjustment, scores: np.ndarray, groups: tuple[GroupScores, ...], predictions: Predictions
) -> Iterator[Lines]:
    """Each point is of many people, and everyone in a group is in one, so that none follows by subtraction."""
    shown = [code for code, group in enumerate(groups) if group.base_rate is not None]
    series = []
    for code in sorted(shown, key=lambda code: -groups[code].n)[:MOST_SERIES]:
        members = rows.codes == code
        bands = wide_bands(scores[members], max(_PEOPLE_TO_A_POINT, predictions.population.min_cell))
        weights = rows.weights[members]
        x, y = (
            np.bincount(bands, weights * values[members]) / np.bincount(bands, weights)
            for values in (scores, rows.outcome)
        )
        series.append(Series(group_name(groups[code].group), list(zip(x.tolist(), y.tolist(), strict=True))))
    if len(series) > 1:
        title = f"At each score, the share whose true outcome was {predictions.terms.true.good.adjective}"
        is_probability = predictions.stated_scores is None
        x_axis = Axis(predictions.score_name, "whole percent" if is_probability else "number")
        diagonal = "as the probability says" if is_probability else ""
        yield Lines(title, x_axis, Axis("Share", "whole percent"), series, diagonal, _CHART_HELP)


def _by_group(rows: Adjustment, scores: np.ndarray, attribute: Attribute, min_cell: int) -> Iterator[GroupScores]:
    is_probability = are_probabilities(scores)
    for code, group in enumerate(attribute.grouping.labels):
        members = np.flatnonzero(rows.codes == code)
        deserving, weights = rows.outcome[members] == 1, rows.weights[members]
        if len(members) < max(SMALL, min_cell):
            yield GroupScores(group, len(members))
            continue
        has_enough_of_both = min(deserving.sum(), (~deserving).sum()) >= min_cell
        area = auc(deserving, scores[members], weights) if has_enough_of_both else None
        yield GroupScores(
            group=group,
            n=len(members),
            mean_score=float(np.average(scores[members], weights=weights)) if is_probability else None,
            base_rate=float(np.average(deserving, weights=weights)),
            auc=None if area is None else area.value,
            auc_interval=None if area is None else (max(area.interval[0], 0), min(area.interval[1], 1)),
        )


def _misses(rows: Adjustment, scores: np.ndarray, groups: tuple[GroupScores, ...]) -> dict[int, Estimate]:
    """By its code, how much more often each group has a favourable label than its probabilities say."""
    misses = {}
    for code, group in enumerate(groups):
        if group.mean_score is not None:
            members = rows.codes == code
            miss = Estimate.of_mean(rows.outcome[members] - scores[members], rows.weights[members])
            # Labels that all agree by luck would look certain, so their variance is at least what the scores imply.
            implied = np.mean(scores[members] * (1 - scores[members]))
            least = math.sqrt(max(implied, LEAST_VARIANCE) / (miss.freedom + 1))
            misses[code] = replace(miss, error=max(miss.error, least))
    return misses


def _on_misses(groups: tuple[GroupScores, ...], misses: dict[int, Estimate], practical: float) -> Iterator[Finding]:
    """Only a caution, since scores that are off for everyone alike favour nobody."""
    listed = []
    for code, miss in sorted(misses.items(), key=lambda item: -abs(item[1].value)):
        group = groups[code]
        if group.mean_score is not None and abs(miss.value) >= practical and miss.p_value < ALPHA / len(misses):
            score, rate = percents([group.mean_score, group.base_rate or 0])
            side = "low" if miss.value > 0 else "high"
            listed.append(
                f"too {side} for “{group_name(group.group)}” ({score} on average, where {rate} have a favourable label)"
            )
    if listed:
        text = f"Read as probabilities, the scores are {some(listed)}."
        yield Finding("caution", f"{text} A model that learned from biased labels looks like this against true ones.")


def _findings(figures: Calibration, attribute: Attribute) -> Iterator[Finding]:
    listed = []
    for gap, value in flagged_with_figures(figures.gaps):
        underrated, other = group_name(gap.group), attribute.reference_name
        if value < 0:
            underrated, other = other, underrated
        listed.append(f"“{underrated}” has a favourable true label {POINTS.size(value)} more often than “{other}”")
    if listed:
        text = f"By {attribute.name}, a score means different things. At the same score, {some(listed)}"
        yield Finding("flag", f"{text}, so the scores underrate the first against the second.")


def _table(figures: Calibration) -> Table:
    rows = [
        Row(
            group_name(own.group),
            [
                Number(own.n, "count"),
                Number(own.mean_score, "percent"),
                Number(own.base_rate, "percent"),
                Number(own.auc, "ratio", own.auc_interval),
            ],
        )
        for own in figures.groups
    ]
    columns = ["Group", "Labelled", "Mean probability", "Favourable label", "AUC"]
    help_text = "AUC is the chance that someone with a favourable label outscores someone without, in the same group."
    return Table(columns, rows, "Scores against the true labels", help_text)
