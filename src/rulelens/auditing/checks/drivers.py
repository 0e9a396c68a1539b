"""What drives the gap: each feature's share of it, with direct use of the attribute apart from the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulelens.auditing import Attribute, Context, Finding, Population, Predictions, Result, check
from rulelens.auditing.charts import Dots, Mark
from rulelens.auditing.checks.common import learned
from rulelens.auditing.checks.common.gaps import Unit
from rulelens.auditing.wording import some
from rulelens.fairness.gaps import Estimate
from rulelens.fairness.groups import SMALL
from rulelens.fairness.learning import fit
from rulelens.fairness.rates import Range
from rulelens.fairness.shapley import Ask, shapley_gaps
from rulelens.models.blackbox import BlackBox
from rulelens.tables.columns import Value, is_among
from rulelens.tables.groups import group_name

_FEWEST_PAIRS = 100  # however many features there are
_PAIRS_PER_PERSON = 10  # in the smaller group; more would only repeat the same people
_WORTH_NAMING = 0.05  # of the largest part
_LISTED, _NAMED = 8, 3  # in the chart, and in the finding
_HELP = (
    "A feature’s part of a gap is its Shapley value: how much the gap moves, on average, when that feature’s values "
    "are swapped between the groups. The parts sum to the gap. Their intervals allow only for the random swapping."
)


@dataclass(frozen=True)
class Driver:
    """A feature's part of the `gap` between `group` and the reference. The attribute's own part is `direct`."""

    feature: str
    gap: float
    interval: Range
    direct: bool
    group: tuple[Value, ...]


@check(
    "What drives the gap",
    question="Which features does the gap pass through?",
    topic="impact",
    position=34,
    can_flag=False,
    reads_rules=False,
)
def drivers(population: Population, predictions: Predictions, context: Context) -> Result[tuple[Driver, ...]]:
    attribute = context.attribute
    group = (
        None if attribute.is_intersection or not predictions.spread else _worst_off(population, predictions, attribute)
    )
    if group is None:
        return Result(figures=(), published=())
    parts = (_by_surrogate if predictions.blackbox is None else _by_asking)(population, predictions, context, group)
    label = attribute.grouping.labels[group]
    found = [Driver(name, part.value, part.interval, name == attribute.name, label) for name, part in parts.items()]
    figures = tuple(sorted(found, key=lambda driver: -abs(driver.gap)))
    if attribute.withheld & {group, attribute.reference}:
        return Result(figures=figures, published=())
    findings = list(_findings(figures, attribute, predictions))
    return Result(
        findings, figures=figures, published=figures, charts=[_chart(figures, attribute, Unit.of(predictions))]
    )


def _worst_off(population: Population, predictions: Predictions, attribute: Attribute) -> int | None:
    """Of the groups that are large enough to judge, the one that falls furthest short, counting all of its people."""
    everyone, weights = np.zeros(len(population), dtype=int), population.row_weights
    sizes, totals, merits = (
        attribute.grouping.tally(everyone, 1, values)[:, 0]
        for values in (weights > 0, weights, weights * predictions.sign * predictions.outcome)
    )
    fewest = max(SMALL, population.min_cell)
    groups = [code for code in attribute.compared if min(sizes[code], sizes[attribute.reference]) >= fewest]
    usual = merits[attribute.reference] / totals[attribute.reference] if groups else 0
    return min(groups, key=lambda code: merits[code] - usual * totals[code], default=None)


def _by_asking(population: Population, predictions: Predictions, context: Context, group: int) -> dict[str, Estimate]:
    attribute, blackbox, X = context.attribute, predictions.blackbox, population.X
    assert isinstance(blackbox, BlackBox)
    owners = _owners(blackbox.inputs, attribute)
    names = list(dict.fromkeys(owners.values()))

    # A model may look rows up by their index, so each made-up row borrows a different real one's.
    index = X.index[learned.known_rows(population, context).rows]

    def made_up(lenders: np.ndarray) -> pd.DataFrame:
        values = {column: X[column].array.take(lenders[:, names.index(owner)]) for column, owner in owners.items()}
        return pd.DataFrame(values, index[: len(lenders)])

    def ask(lenders: np.ndarray) -> np.ndarray:
        batches = (made_up(lenders[first : first + len(index)]) for first in range(0, len(lenders), len(index)))
        answers = np.concatenate([blackbox.predict(batch) for batch in batches])
        return answers.astype(float) if predictions.task == "regression" else is_among(answers, predictions.favorable)

    sides = _Sides(attribute.grouping.codes, population.row_weights, group, attribute.reference)
    return sides.shares(ask, names, sides.gap(predictions.outcome), context)


def _by_surrogate(
    population: Population, predictions: Predictions, context: Context, group: int
) -> dict[str, Estimate]:
    """Trees that imitate the decisions stand in for the model. What they leave of the gap is no other feature's."""
    attribute, known = context.attribute, learned.known_rows(population, context)
    features, outcome = known.features, predictions.outcome[known.rows]
    target = outcome if predictions.task == "regression" else outcome.astype(bool)
    shuffled = context.rng.permutation(len(target))
    surrogate = fit(features.take(shuffled), target[shuffled], known.weights[shuffled], context.seed)
    owners = _owners(features.names, attribute)
    names = list(dict.fromkeys(owners.values()))
    positions = [names.index(owner) for owner in owners.values()]

    def ask(lenders: np.ndarray) -> np.ndarray:
        return surrogate(np.take_along_axis(features.matrix, lenders[:, positions], axis=0))

    sides = _Sides(known.codes, known.weights, group, attribute.reference)
    imitated = sides.gap(surrogate(features.matrix))
    parts = sides.shares(ask, names, imitated, context)
    real = _Sides(attribute.grouping.codes, population.row_weights, group, attribute.reference).gap(predictions.outcome)
    direct = parts[attribute.name]
    return parts | {attribute.name: Estimate(direct.value + real - imitated, direct.error, direct.freedom)}


def _owners(columns: Sequence[str], attribute: Attribute) -> dict[str, str]:
    """The feature that each column belongs to. Those that encode the attribute change together with it."""
    return {column: attribute.name if column in attribute.columns else column for column in columns}


class _Sides:
    """The rows of a group and of the reference."""

    def __init__(self, codes: np.ndarray, weights: np.ndarray, group: int, reference: int) -> None:
        self.rows = [np.flatnonzero(codes == code) for code in (group, reference)]
        self.chances = [weights[rows] / weights[rows].sum() for rows in self.rows]

    def gap(self, values: np.ndarray) -> float:
        own, usual = (values[rows] @ chances for rows, chances in zip(self.rows, self.chances, strict=True))
        return float(own - usual)

    def shares(self, ask: Ask, names: list[str], gap: float, context: Context) -> dict[str, Estimate]:
        affordable = context.queries // (len(names) + 1)
        pairs = max(min(affordable, _PAIRS_PER_PERSON * min(map(len, self.rows))), _FEWEST_PAIRS)
        members, references = (
            context.rng.choice(rows, pairs, p=chances) for rows, chances in zip(self.rows, self.chances, strict=True)
        )
        return dict(zip(names, shapley_gaps(ask, len(names), members, references, gap, context.rng), strict=True))


def _findings(figures: tuple[Driver, ...], attribute: Attribute, predictions: Predictions) -> Iterator[Finding]:
    unit, whole = Unit.of(predictions), sum(driver.gap for driver in figures)
    least = _WORTH_NAMING * max(abs(driver.gap) for driver in figures)
    others = [
        f"{driver.feature} ({unit.gap(driver.gap).text})"
        for driver in figures
        if not driver.direct and abs(driver.gap) >= least
    ]
    if not least:
        return
    points = " points" if unit.spread is None else ""
    group = group_name(figures[0].group)
    text = f"The gap of “{group}” against “{attribute.reference_name}” is {unit.gap(whole).text}{points}."
    if others:
        text += f" The largest parts that pass through other features are {some(others[:_NAMED])}."
    for direct in (unit.gap(driver.gap).text for driver in figures if driver.direct):
        if predictions.blackbox is None:
            text += (
                f" The part that no other feature explains, which may be direct use of {attribute.name}, is {direct}."
            )
        else:
            text += f" Direct use of {attribute.name} makes {direct}."
    yield Finding("note", text)


def _chart(figures: tuple[Driver, ...], attribute: Attribute, unit: Unit) -> Dots:
    listed = [driver for position, driver in enumerate(figures) if position < _LISTED or driver.direct]
    marks = [
        Mark(own.feature, unit.gap(own.gap, own.interval), detail="the attribute itself" if own.direct else "")
        for own in listed
    ]
    if len(listed) < len(figures):
        rest = sum(driver.gap for driver in figures if driver not in listed)
        marks.append(Mark(f"{len(figures) - len(listed)} others", unit.gap(rest)))
    title = f"Each feature’s part of the gap of {group_name(figures[0].group)} against {attribute.reference_name}"
    return Dots(f"{title}, in percentage points" if unit.spread is None else title, marks, bars=True, help=_HELP)
