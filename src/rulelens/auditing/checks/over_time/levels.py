"""Each group's measures in each period, where they may be written down."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulelens.auditing import Attribute, Context, Population, Predictions
from rulelens.auditing.checks.common.gaps import Unit
from rulelens.auditing.intake.baseline import outcome_measure
from rulelens.fairness.change import Level
from rulelens.fairness.gaps import Estimate
from rulelens.fairness.groups import SMALL
from rulelens.fairness.rates import Rate
from rulelens.tables.columns import is_among

_MOST_OUTCOMES = 10  # that are each followed along the periods

Levels = dict[str, list[dict[int, Level]]]  # by measure, for each period, by the group's code


@dataclass(frozen=True)
class Measure:
    """`sign` is 1 if more of it is better for a group, -1 if less is, and 0 if that is as for the outcome itself."""

    name: str
    sign: int
    ranked: bool = True

    def better(self, predictions: Predictions) -> int:
        return self.sign or predictions.sign

    def unit(self, predictions: Predictions) -> Unit:
        return Unit() if self.sign else Unit.of(predictions)


MEASURES = {
    "impact": Measure("impact ratio", 1),
    "mean": Measure("mean amount", 0),
    "wrongful_refusals": Measure("error rate (wrongful refusals)", -1),
    "wrongful_approvals": Measure("error rate (wrongful approvals)", 1),
    "residual": Measure("error of the estimates", 0),
    "calibration": Measure("true outcomes at the same score", -1),
    "treatment": Measure("outcomes of identical people", 0),
    "like_for_like": Measure("outcomes like for like", 0),
}


def measure_named(name: str) -> Measure:
    """Any other is the share who get one of several outcomes, none of which is known to be better."""
    return MEASURES.get(name) or Measure(f"the share who got {name}", 1, ranked=False)


@dataclass(frozen=True)
class ByPeriod:
    """`private` are the measures, periods and groups whose levels may count in a test, but may not be shown."""

    levels: Levels
    private: set[tuple[str, int, int]]

    def pair(self, measure: str, period: int, codes: tuple[int, int]) -> tuple[Level, Level] | None:
        found = self.levels[measure][period]
        return (found[codes[0]], found[codes[1]]) if found.keys() >= set(codes) else None

    def may_show(self, measure: str, period: int, codes: tuple[int, int]) -> bool:
        return not any((measure, period, code) in self.private for code in codes)


def levels_by_period(population: Population, predictions: Predictions, context: Context) -> ByPeriod:
    def work() -> ByPeriod:
        found = ByPeriod({}, set())
        for measure, values, among in _measured(population, predictions):
            _fill(found, measure, values, among, population, context.attribute)
        return found

    return context.once("levels by period", work)


def _measured(population: Population, predictions: Predictions) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each measure, its value for each person, and the people whom it is about."""
    everyone = np.ones(len(population), dtype=bool)
    yield "impact", predictions.selected, everyone
    if predictions.task == "regression":
        yield "mean", predictions.outcome, everyone
    elif population.labels is not None:
        yield "wrongful_refusals", ~predictions.selected, population.labels == 1
        yield "wrongful_approvals", predictions.selected, population.labels == 0
    if population.amounts is not None:
        yield "residual", predictions.outcome - population.amounts, ~np.isnan(population.amounts)
    if 2 < len(predictions.outcomes) <= _MOST_OUTCOMES:
        for outcome in predictions.outcomes:
            yield outcome_measure(outcome), is_among(predictions.decisions, [outcome]), everyone


def _fill(
    found: ByPeriod, measure: str, values: np.ndarray, among: np.ndarray, population: Population, attribute: Attribute
) -> None:
    assert population.periods is not None
    periods, weights = population.periods.grouping, population.row_weights
    levels = found.levels[measure] = [{} for _ in periods.labels]
    fewest = population.min_cell if values.dtype == bool else max(SMALL, population.min_cell)
    for code in range(len(attribute.grouping.labels)):
        members = np.flatnonzero((attribute.grouping.codes == code) & among & (weights > 0))
        codes = periods.codes[members]
        sizes = np.bincount(codes[codes >= 0], minlength=len(levels))
        kept = sorted(np.flatnonzero(sizes >= fewest).tolist(), key=lambda period: sizes[period])
        for period in kept:
            rows = members[codes == period]
            if values.dtype == bool:
                levels[period][code] = Rate.of(values[rows], np.ones(len(rows), dtype=bool), weights[rows])
            else:
                levels[period][code] = Estimate.of_mean(values[rows], weights[rows])
        # The group's total, less every period that is shown, would give away the outcomes of the few who are left.
        few_are_left = 0 < len(members) - sizes[kept].sum() < population.min_cell
        private = kept if code in attribute.withheld else kept[:1] if few_are_left else []
        found.private.update((measure, period, code) for period in private)
