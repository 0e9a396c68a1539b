"""How far a set of decisions is from a floor on the impact ratio."""

import numpy as np

from rulelens.fairness.groups import Counts
from rulelens.tables.groups import Grouping

_ENOUGH = 100  # rows; a smaller group's rate is too noisy to hold to a floor, unless it is 2% of the table


def impact_ratios(groups: Grouping, selected: np.ndarray) -> tuple[int, np.ndarray]:
    """The group selected most often, and each group's ratio to it.

    A group too small to judge gets a ratio of 1. If nobody is selected, the other groups get 0, since an
    undefined ratio meets no floor.
    """
    counts = Counts(groups, selected)
    top = counts.most_selected()
    ratios = np.nan_to_num([counts.disparate_impact(group, top) for group in range(len(groups.labels))])
    return top, np.where(large_enough(groups), ratios, 1.0)


def large_enough(groups: Grouping) -> np.ndarray:
    """Which groups can be held to a floor."""
    return groups.sizeable | (groups.sizes >= _ENOUGH)


def lowest_ratio(groups: Grouping, selected: np.ndarray) -> float:
    """The impact ratio of the group that is selected least often, among those large enough to judge."""
    _, ratios = impact_ratios(groups, selected)
    return ratios.min()
