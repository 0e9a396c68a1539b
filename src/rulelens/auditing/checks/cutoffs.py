"""Other cut-offs: how the impact ratio and the accuracy would move if the line were drawn elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulelens.auditing import Attribute, Context, Number, Population, Predictions, Result, Row, Table, Text, check
from rulelens.auditing.charts import MOST_SERIES, Axis, Guide, Lines, Series
from rulelens.auditing.checks.common.learned import outside_tiny_groups
from rulelens.auditing.wording import spell_ratio
from rulelens.fairness.groups import FOUR_FIFTHS, UNLABELLED, Counts
from rulelens.tables.columns import Value, round_quantiles
from rulelens.tables.groups import group_name

_SHARES = np.arange(0.05, 1, 0.1)  # of the people, about whom each cut-off falls
_LEEWAY = 0.03  # of the people, by which a cut-off may move so as to be a round number
_FEWEST = 100  # people in a group, so that a ratio to two decimals tells nothing of any one of them
_DECIMALS = 2
_HELP = (
    "Each point is what would happen if everyone whose score is at that cut-off, or better, were selected. The impact "
    "ratio is a group’s rate divided by the reference group’s. "
    "These are the same rows, so try a cut-off on new ones before you adopt it."
)


@dataclass(frozen=True)
class Cut:
    """What one cut-off would give: the share `selected`, the share of right decisions, and each group's ratio."""

    cutoff: float
    selected: float | None
    accuracy: float | None
    impact_ratios: tuple[float | None, ...]


@dataclass(frozen=True)
class Cutoffs:
    groups: tuple[tuple[Value, ...], ...]
    cuts: tuple[Cut, ...]


@check(
    "Other cut-offs",
    question="What if the line were drawn elsewhere?",
    topic="impact",
    position=36,
    can_flag=False,
    reads_rules=False,
)
def cutoffs(population: Population, predictions: Predictions, context: Context) -> Result[Cutoffs]:
    attribute, grouping = context.attribute, context.attribute.grouping
    if attribute.is_intersection or population.amounts is not None or predictions.scores is None:
        return Result()
    sizes = np.bincount(grouping.codes[population.row_weights > 0] + 1, minlength=len(grouping.labels) + 1)[1:]
    shown = {int(code) for code in np.flatnonzero(sizes >= max(_FEWEST, population.min_cell))} - attribute.withheld
    groups = sorted(shown - {attribute.reference}, key=lambda code: -sizes[code])[: MOST_SERIES - 1]
    if attribute.reference not in shown or not groups:
        return Result()
    counted = outside_tiny_groups(population)
    cuts = tuple(_cuts(population, predictions, attribute, groups, counted))
    if len(cuts) < 2:
        return Result()
    figures = Cutoffs(tuple(grouping.labels[code] for code in groups), cuts)
    charts = list(_charts(figures, attribute, predictions))
    return Result(tables=[_table(figures)], figures=figures, published=figures, charts=charts)


def _cuts(
    population: Population, predictions: Predictions, attribute: Attribute, groups: list[int], counted: np.ndarray
) -> Iterator[Cut]:
    stated, merit = predictions.scores_as_stated, predictions.scores
    assert merit is not None
    high_is_better = stated[merit.argmax()] >= stated[merit.argmin()]
    finite = stated[counted & np.isfinite(stated)]
    for cutoff in sorted(set(round_quantiles(finite, _SHARES, _LEEWAY) if len(finite) else ())):
        selected = stated >= cutoff if high_is_better else stated <= cutoff
        counts = Counts(attribute.grouping, selected, weights=population.weights)
        ratios = tuple(_rounded_ratio(counts.disparate_impact(code, attribute.reference)) for code in groups)
        accuracy = None
        if population.labels is not None:
            labelled = counted & (population.labels != UNLABELLED)
            accuracy = (
                population.rate(selected == population.labels, labelled).value if labelled.sum() >= _FEWEST else None
            )
        yield Cut(cutoff, _rounded(population.rate(selected, counted).value), _rounded(accuracy), ratios)


def _rounded(share: float | None) -> float | None:
    return None if share is None else round(share, _DECIMALS)


def _rounded_ratio(ratio: float) -> float | None:
    return None if np.isnan(ratio) else float(spell_ratio(ratio))


def _charts(figures: Cutoffs, attribute: Attribute, predictions: Predictions) -> Iterator[Lines]:
    x = Axis(f"The cut-off on {predictions.score_name}", guide=_today(predictions))
    ratios = [
        Series(group_name(group), [(cut.cutoff, cut.impact_ratios[position]) for cut in figures.cuts])
        for position, group in enumerate(figures.groups)
    ]
    y = Axis("Impact ratio", "ratio", Guide(float(FOUR_FIFTHS), "four fifths"))
    yield Lines(f"Impact ratio against {attribute.reference_name}", x, y, ratios, help=_HELP)
    if figures.cuts[0].accuracy is not None:
        accuracy = Series("Everyone", [(cut.cutoff, cut.accuracy) for cut in figures.cuts])
        yield Lines("The share of decisions that would be right", x, Axis("Accuracy", "whole percent"), [accuracy])


def _today(predictions: Predictions) -> Guide | None:
    return None if predictions.cutoff is None else Guide(predictions.cutoff, "today")


def _table(figures: Cutoffs) -> Table:
    is_labelled = figures.cuts[0].accuracy is not None
    columns: list[str | Text] = ["Cut-off", "Selected", *(["Accuracy"] if is_labelled else [])]
    columns += [Text(group_name(group), "impact ratio") for group in figures.groups]
    rows = []
    for cut in figures.cuts:
        shares = [cut.selected, cut.accuracy] if is_labelled else [cut.selected]
        cells = [
            *(Number(share, "whole percent") for share in shares),
            *(Number(ratio, "ratio") for ratio in cut.impact_ratios),
        ]
        rows.append(Row(f"{cut.cutoff:.15g}", cells))
    return Table(columns, rows)
