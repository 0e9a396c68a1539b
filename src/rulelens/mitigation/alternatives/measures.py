"""How accurate and how even a model's decisions are, and how sure those figures are."""

from dataclasses import dataclass

import numpy as np

from rulelens.fairness.gaps import Estimate
from rulelens.fairness.groups import Counts
from rulelens.fairness.rates import Rate, ratio
from rulelens.mitigation.alternatives.people import People
from rulelens.mitigation.alternatives.result import Figure, Figures
from rulelens.tables.groups import Grouping, group_name

_DRAWS = 4_000  # of the bootstrap
_PAIRED_CELLS = 4  # selected by neither model, by the alternative alone, by the original alone, and by both
# One made-up row for each way to disagree, or a single person who is decided differently would be a sure gain.
_PRIOR_ROWS = np.array([0, 1, 1, 0])


@dataclass(frozen=True)
class Score:
    """A model's figures without their intervals. A ratio is NaN if it is undefined.

    `ratios` has one for each attribute and each intersection, by name. `impact_ratio` is the attributes' lowest.
    """

    accuracy: float
    impact_ratio: float
    selection_rate: float
    ratios: dict[str, float]


def selection_rates(grouping: Grouping, selected: np.ndarray, weights: np.ndarray) -> np.ndarray:
    totals = grouping.tally(selected, 2, weights)
    return totals[:, 1] / totals.sum(axis=1)


def impact_ratios(people: People, selected: np.ndarray) -> np.ndarray:
    """For each attribute, the lowest selection rate of a group over the highest."""
    return np.array([_spread(selection_rates(grouping, selected, people.weights)) for grouping in people.groupings])


def _spread(rates: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # Nobody is selected, and the ratio is undefined.
        return rates.min(axis=-1) / rates.max(axis=-1)


def score(people: People, decisions: np.ndarray) -> Score:
    """`decisions` are positions in the classes."""
    selected = people.is_favourable[decisions]
    total = people.weights.sum()
    ratios = {
        grouping.name: float(_spread(selection_rates(grouping, selected, people.weights)))
        for grouping in people.groupings + people.crossed
    }
    return Score(
        accuracy=float(people.weights @ (decisions == people.labels) / total),
        impact_ratio=float(np.min([ratios[grouping.name] for grouping in people.groupings])),
        selection_rate=float(people.weights @ selected / total),
        ratios=ratios,
    )


def figures(people: People, decisions: np.ndarray, original: np.ndarray) -> Figures:
    """The figures with their intervals. The ratio is that of the attribute whose groups are furthest apart."""
    selected = people.is_favourable[decisions]
    everyone = np.ones(len(people), dtype=bool)
    is_right = decisions == people.labels
    accuracy = Rate.of(is_right, everyone, people.weights)
    selection = Rate.of(selected, everyone, people.weights)
    change = Estimate.of_mean(is_right.astype(float) - (original == people.labels), people.weights)

    grouping = people.groupings[impact_ratios(people, selected).argmin()]  # An undefined ratio counts as the lowest.
    by_rate = np.argsort(selection_rates(grouping, selected, people.weights), kind="stable")
    lowest, highest = by_rate[0], by_rate[-1]
    counts = Counts(grouping, selected, weights=people.weights)
    impact = Figure.of(*ratio(counts.selection(lowest), counts.selection(highest)))
    is_defined = impact.value is not None
    return Figures(
        accuracy=Figure.of(accuracy.value, accuracy.interval),
        impact_ratio=impact,
        selection_rate=Figure.of(selection.value, selection.interval),
        accuracy_change=Figure.of(change.value, change.interval),
        attribute=grouping.name,
        lowest_group=group_name(grouping.labels[lowest]) if is_defined else None,
        highest_group=group_name(grouping.labels[highest]) if is_defined else None,
    )


def chance_of_no_gain(people: People, decisions: np.ndarray, original: np.ndarray, seed: int) -> float:
    """The share of bootstrap samples in which the decisions' impact ratio is no higher than the original's.

    Both models decide about the same people, so each sample redraws how many of a group fall in each pair of
    decisions. Only those totals matter, which makes it as quick for any number of rows.

    References
    ----------
    Rubin, D. B. (1981). The Bayesian bootstrap. The Annals of Statistics, 9(1).
    """
    rng = np.random.default_rng(seed)
    cells = 2 * people.is_favourable[original] + people.is_favourable[decisions]
    before, after = [], []
    for grouping in people.groupings:
        totals = grouping.tally(cells, _PAIRED_CELLS, people.weights)
        squares = grouping.tally(cells, _PAIRED_CELLS, people.weights**2)
        usual_weight = squares.sum(axis=1, keepdims=True) / totals.sum(axis=1, keepdims=True)
        totals = totals + _PRIOR_ROWS * usual_weight
        squares = squares + _PRIOR_ROWS * usual_weight**2
        scale = np.divide(squares, totals, out=np.ones_like(totals), where=totals > 0)
        drawn = rng.gamma(totals / scale, scale, size=(_DRAWS, *totals.shape))
        _, new_only, old_only, both = np.moveaxis(drawn / drawn.sum(axis=-1, keepdims=True), -1, 0)
        before.append(_spread(old_only + both))
        after.append(_spread(new_only + both))
    return float(np.mean(np.min(after, axis=0) <= np.min(before, axis=0)))
