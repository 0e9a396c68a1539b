"""Subgroups in which one figure is higher than elsewhere: refusals, wrong decisions, or labels beyond the scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rulelens.auditing import Context, Population, Predictions
from rulelens.auditing.checks.common.learned import MOST_ROWS, outside_tiny_groups
from rulelens.auditing.checks.common.scores import LEAST_VARIANCE, score_bands
from rulelens.auditing.checks.subgroups.found import Kind, Subgroup
from rulelens.fairness.adjustment import means_in_strata
from rulelens.fairness.gaps import PRACTICAL_GAP, Estimate, is_large, under_four_fifths
from rulelens.fairness.groups import SMALL, UNLABELLED
from rulelens.rules.conditions import Rows
from rulelens.search.confirmation import Confirmed, confirmed_subgroups
from rulelens.search.residuals import Residuals, Scanner
from rulelens.search.subgroups import MOST_SUBGROUPS
from rulelens.tables.columns import at_most, is_numeric
from rulelens.tables.groups import MAX_CODES

PRACTICAL_SPREAD = 0.2  # of an amount's standard deviation
_ERROR_RATIO = 1.5  # Any model errs more in some places, so a subgroup must stand well apart.
_FEWEST_ROWS = 8 * SMALL  # Half are set aside, and a subgroup is at most about a quarter of the rest.


@dataclass(frozen=True, eq=False)
class Question:
    """Where do the `values` of these `rows` go furthest from what is `expected`, in each of these directions?

    Attributes
    ----------
    expected
        None if it is the same for everyone, in which case a subgroup is compared with everyone else.
    matters
        Whether a subgroup's mean is far enough from the one that it is compared with.
    """

    kind: Kind
    columns: list[str]
    rows: np.ndarray
    values: np.ndarray
    directions: tuple[int, ...]
    matters: Callable[[float, float], bool]
    expected: np.ndarray | None = None


def questions(population: Population, predictions: Predictions, context: Context) -> list[Question]:
    asked = (*_impact(population, predictions, context), *_errors(population, predictions, context))
    return [question for question in asked if len(question.rows) >= _FEWEST_ROWS and np.ptp(question.values)]


def _impact(population: Population, predictions: Predictions, context: Context) -> Iterator[Question]:
    """The group tables cut a number only at its bands, and cross all of the attributes but not their pairs."""
    protected = [grouping.name for grouping in population.protected]
    if len(protected) < 3 and not any(_is_measure(population, name) for name in protected):
        return
    rows = _sample(_may_be_scanned(population), context)

    def matters(own: float, rest: float) -> bool:
        if predictions.task == "regression":
            return abs(own - rest) >= PRACTICAL_SPREAD * predictions.spread
        return under_four_fifths(own, rest)

    yield Question("impact", protected, rows, predictions.outcome[rows], (-predictions.sign,), matters)


def _errors(population: Population, predictions: Predictions, context: Context) -> Iterator[Question]:
    columns = list(dict.fromkeys([*population.features, *(grouping.name for grouping in population.protected)]))
    eligible = _may_be_scanned(population)
    if population.amounts is not None:
        rows = _sample(eligible & ~np.isnan(population.amounts), context)
        practical = PRACTICAL_SPREAD * np.nanstd(population.amounts)
        residuals = (predictions.outcome - population.amounts)[rows]
        yield Question("residuals", columns, rows, residuals, (1, -1), lambda own, rest: abs(own - rest) >= practical)
    if population.labels is None:
        return
    rows = _sample(eligible & (population.labels != UNLABELLED), context)
    deserving = (population.labels[rows] == 1).astype(float)
    if predictions.task == "classification":
        wrong = (predictions.selected[rows] != deserving).astype(float)
        yield Question("errors", columns, rows, wrong, (1,), _errs_more)
    if predictions.scores is not None and len(rows):
        # Against everyone with such a score, so that a subgroup is about who people are and not how high they score.
        usual = means_in_strata(score_bands(predictions.scores[rows]), deserving, population.row_weights[rows])
        yield Question("miscalibration", columns, rows, deserving, (1, -1), _is_off, usual)


def _errs_more(own: float, rest: float) -> bool:
    return own - rest >= PRACTICAL_GAP and own >= _ERROR_RATIO * rest


def _is_off(own: float, expected: float) -> bool:
    return is_large(abs(own - expected), under_four_fifths(own, expected) or under_four_fifths(1 - own, 1 - expected))


def _may_be_scanned(population: Population) -> np.ndarray:
    return (population.row_weights > 0) & outside_tiny_groups(population)


def _is_measure(population: Population, name: str) -> bool:
    return is_numeric(population.X[name]) and population.X[name].nunique() > MAX_CODES


def _sample(eligible: np.ndarray, context: Context) -> np.ndarray:
    return at_most(np.flatnonzero(eligible), MOST_ROWS, context.seed)


def scan(question: Question, population: Population, context: Context, alpha: float) -> Iterator[Subgroup]:
    """`alpha` is for each direction's scan."""
    rows, values, weights = question.rows, question.values, population.row_weights[question.rows]
    # The questions about errors are all of the same rows and columns.
    scanner = context.once(
        ("scanner", question.kind == "impact"),
        lambda: Scanner(population.X[question.columns].iloc[rows], population.min_cell, population.subject_keys),
    )
    if question.expected is None:
        deviations = values - np.average(values, weights=weights)
        variance = np.full(len(rows), np.average(deviations**2, weights=weights))
    else:
        deviations = values - question.expected
        variance = np.maximum(question.expected * (1 - question.expected), LEAST_VARIANCE)
    protected = {column for attribute in context.attributes for column in attribute.columns}
    finding = context.rng.random(len(rows)) < 0.5
    for direction in question.directions:
        residuals = Residuals(direction * weights * deviations, weights**2 * variance)
        for found in confirmed_subgroups(scanner, residuals, finding, protected):
            if found.p_value >= alpha / MOST_SUBGROUPS or not _is_new(found, population):
                continue
            means = _means(question, weights, found.rows, np.ones(len(rows), dtype=bool))
            checked = _means(question, weights, found.found & found.checking, found.checking)
            if means is None or checked is None or not question.matters(*checked):
                continue
            flagged = not protected or question.kind == "impact"
            if not flagged and protected.intersection(found.rule.features):
                flagged = _is_due_to_marked(found, direction * deviations, weights, alpha / MOST_SUBGROUPS)
            rule = found.rule
            n = int(rule.holds(Rows(population.X)).sum())
            yield Subgroup(
                rule.premise, rule.features, n, question.kind, flagged, *means, found.strength, found.p_value, rule
            )


def _is_new(found: Confirmed, population: Population) -> bool:
    """Whether it says more than the group tables do."""
    features, protected = found.rule.features, [grouping.name for grouping in population.protected]
    if any(name not in protected or _is_measure(population, name) for name in features):
        return True
    return 1 < len(features) < len(protected)


def _means(
    question: Question, weights: np.ndarray, inside: np.ndarray, among: np.ndarray
) -> tuple[float, float] | None:
    """The subgroup's mean and the one to compare it with, or None if either would rest on too few rows."""
    outside = among & ~inside
    if min(inside.sum(), outside.sum()) < SMALL:
        return None
    own = float(np.average(question.values[inside], weights=weights[inside]))
    if question.expected is not None:
        return own, float(np.average(question.expected[inside], weights=weights[inside]))
    return own, float(np.average(question.values[outside], weights=weights[outside]))


def _is_due_to_marked(found: Confirmed, deviations: np.ndarray, weights: np.ndarray, alpha: float) -> bool:
    """Whether the protected conditions matter, given the others. A scan can add one to a real subgroup by chance."""
    inside = found.found & found.checking
    beside = found.surroundings & found.checking & ~inside
    if beside.sum() < SMALL:
        return False
    gap = Estimate.of_mean(deviations[inside], weights[inside]) - Estimate.of_mean(deviations[beside], weights[beside])
    return gap.value > gap.margin(2 * alpha)
