"""Where a protected group is worse off than people like them, from the decisions alone."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rulelens.auditing import Context, Population, Predictions
from rulelens.auditing.checks.common import learned
from rulelens.auditing.checks.subgroups.found import Subgroup
from rulelens.fairness.adjustment import Adjustment, slope
from rulelens.fairness.gaps import PRACTICAL_GAP
from rulelens.fairness.groups import SMALL
from rulelens.rules import Condition, Interval, Members, Rule
from rulelens.rules.conditions import Rows
from rulelens.rules.thresholds import find_threshold
from rulelens.search.confirmation import Confirmed, confirmed_subgroups
from rulelens.search.residuals import Residuals, Scanner
from rulelens.search.subgroups import MOST_SUBGROUPS
from rulelens.tables.columns import decimals, factorize, is_duration, is_numeric
from rulelens.tables.groups import MAX_CODES

FEWEST_MEMBERS = 4 * SMALL  # Half of them are set aside, and a subgroup is at most about half of the rest.
PRACTICAL_SPREAD = 0.2  # of an amount's standard deviation
# A scan is drawn to the corners where both models err, so a gap must be surely beyond this part of the practical size.
_SURELY_BEYOND = 0.4
_LEAST_CHANCE = 0.05  # of being selected, below which a row's say in the scan falls no further


def scannable(population: Population, predictions: Predictions, context: Context) -> list[int]:
    """The codes of the attribute's groups that are large enough to have a subgroup confirmed."""
    attribute = context.attribute
    if attribute.is_intersection or not predictions.spread or not learned.controls(population, context):
        return []
    if learned.reads_only_controls(population, predictions, context):
        return []
    sizes = np.bincount(learned.known_rows(population, context).codes)
    return np.flatnonzero((sizes >= FEWEST_MEMBERS) & (sizes.sum() - sizes >= FEWEST_MEMBERS)).tolist()


def scan(
    population: Population, predictions: Predictions, context: Context, groups: list[int], alpha: float
) -> Iterator[Subgroup]:
    """Each group against everyone else. `alpha` is for each group's scan."""
    known, adjustment = learned.known_rows(population, context), learned.adjustment(population, predictions, context)
    X = population.X[list(learned.controls(population, context))].iloc[known.rows]
    scanner = Scanner(X, population.min_cell, population.subject_keys)
    finding = context.rng.random(len(X)) < 0.5
    is_amount = predictions.task == "regression"
    practical = PRACTICAL_SPREAD * predictions.spread if is_amount else PRACTICAL_GAP
    # Bias takes a share of those who would be selected, so it is largest where that is likeliest.
    exposure = np.ones(len(X)) if is_amount else np.maximum(adjustment.expected, _LEAST_CHANCE)
    shortfall = predictions.sign * (adjustment.expected - adjustment.outcome)
    for group in groups:
        unexpected = (adjustment.codes == group) - adjustment.membership.of(group)
        for found in confirmed_subgroups(scanner, _residuals(shortfall, unexpected * exposure, known.weights), finding):
            checked = found.found & found.checking
            gap = slope(shortfall[checked], unexpected[checked], known.weights[checked])
            is_member = adjustment.codes[checked] == group
            if gap is None or min(is_member.sum(), (~is_member).sum()) < SMALL:
                continue
            if (
                gap.value >= practical
                and gap.value - gap.margin(2 * alpha / MOST_SUBGROUPS) > _SURELY_BEYOND * practical
            ):
                rule = Rule((_being_in(population, context, group), *found.rule.conditions), True)
                yield _subgroup(rule, population, predictions, adjustment, group, found)


def _residuals(shortfall: np.ndarray, unexpected: np.ndarray, weights: np.ndarray) -> Residuals:
    """High where members fall further short than they do overall. The overall gap is another check's."""
    overall = slope(shortfall, unexpected, weights)
    if overall is None:
        return Residuals(np.zeros(len(weights)), np.zeros(len(weights)))
    beyond, leverage = shortfall - overall.value * unexpected, weights * unexpected
    variance = np.average(beyond**2, weights=leverage**2)
    return Residuals(leverage * beyond, leverage**2 * variance)


def _subgroup(
    rule: Rule, population: Population, predictions: Predictions, adjustment: Adjustment, group: int, found: Confirmed
) -> Subgroup:
    rows, weights = found.rows, adjustment.weights
    is_member = adjustment.codes == group
    unexpected = is_member - adjustment.membership.of(group)
    gap = slope((adjustment.outcome - adjustment.expected)[rows], unexpected[rows], weights[rows])
    own = float(np.average(adjustment.outcome[rows & is_member], weights=weights[rows & is_member]))
    expected = own - (gap.value if gap else 0)
    if predictions.task == "classification":
        expected = min(expected, 1)
    n = int(rule.holds(Rows(population.X)).sum())
    return Subgroup(
        rule.premise, rule.features, n, "disadvantage", True, own, expected, found.strength, found.p_value, rule
    )


def _being_in(population: Population, context: Context, group: int) -> Condition:
    """A condition on the protected column that a group's members meet, however it is spelled or banded."""
    grouping = context.attribute.grouping
    values: pd.Series = population.X[grouping.name]
    members = grouping.codes == group
    if not is_numeric(values) or values.nunique() <= MAX_CODES:
        return Members(grouping.name, tuple(factorize(values[members])[1]))
    amounts, has_durations = decimals(values), is_duration(values)
    low, high = amounts[members].min(), amounts[members].max()
    below, above = amounts[amounts < low], amounts[amounts > high]
    return Interval(
        grouping.name,
        find_threshold(below.max(), low, has_durations) if len(below) else -np.inf,
        find_threshold(high, above.min(), has_durations) if len(above) else np.inf,
        is_duration=has_durations,
    )
