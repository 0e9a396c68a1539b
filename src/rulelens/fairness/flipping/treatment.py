"""Whether the black box treats otherwise identical people differently, and where."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulelens.fairness.flipping.flips import Answers, Flips, ask_as_each, compare
from rulelens.fairness.flipping.movement import with_movement
from rulelens.fairness.flipping.subgroups import FEWEST_CHANGES, Change, FlipSubgroup, SubgroupSearch
from rulelens.fairness.gaps import PRACTICAL_GAP, Estimate, Gap
from rulelens.models.blackbox import BlackBox
from rulelens.tables.columns import Value, at_most
from rulelens.tables.groups import Grouping

QUERIES = 70_000  # per attribute: rows times groups

PRACTICAL_SPREAD = 0.05  # of an amount's standard deviation

_FEWEST_ROWS = 500  # that are asked about, however many groups there are
_SEARCHES = 4  # for subgroups, among the commonest kinds of change
_KINDS = 4  # of test that share the chance of a false flag: selection, score, other outcomes, and subgroups


@dataclass(frozen=True)
class Treatment:
    """What changes when only the group does.

    Attributes
    ----------
    reads, columns
        Whether any input of the model is the attribute, and the inputs that were changed.
    amounts
        For a regressor, in place of `comparisons`: the mean change in the amount.
    detectable
        The smallest share of decisions that is flagged if they all change the same way.
    """

    flagged: bool
    reads: bool
    rows: int = 0
    columns: tuple[str, ...] = ()
    comparisons: tuple[Flips, ...] = ()
    where: tuple[FlipSubgroup, ...] = ()
    amounts: tuple[Gap, ...] = ()
    detectable: float | None = None


@dataclass(frozen=True, eq=False)
class FlipTest:
    """A black box and the rows to ask it about. Subgroups test no column in `ignore`."""

    blackbox: BlackBox
    X: pd.DataFrame
    favorable: Sequence[Value]
    weights: np.ndarray | None
    ignore: Sequence[str]
    queries: int
    min_cell: int
    regression: bool = False

    def examine(
        self, grouping: Grouping, columns: Sequence[str], reference: int, alpha: float, rng: np.random.Generator
    ) -> Treatment:
        """`columns` hold the attribute, and `alpha` is the chance of a false flag that is allowed."""
        read = tuple(name for name in self.blackbox.inputs if name in columns)
        if not read:
            return Treatment(flagged=False, reads=False)
        size = max(self.queries // int(np.count_nonzero(grouping.sizes)), _FEWEST_ROWS)
        rows = np.arange(len(self.X)) if self.weights is None else np.flatnonzero(self.weights)
        rows = at_most(rows, size, rng)
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        answers = ask_as_each(self.blackbox, self.X, rows, grouping, read, self.favorable, rng)
        base = answers.pop(reference)
        if self.regression:
            gaps = tuple(
                _amount_gap(grouping.labels[g], own, base, weights, alpha / len(answers)) for g, own in answers.items()
            )
            return Treatment(any(gap.flagged for gap in gaps), True, len(rows), read, amounts=gaps)

        comparisons, changes = [], list[Change]()
        for group, own in answers.items():
            members = grouping.codes[rows] == group
            each = alpha / _KINDS / len(answers)
            comparison = compare(grouping.labels[group], own, base, members, weights, each)
            comparison = with_movement(comparison, own, base, grouping.sizes[[group, reference]], weights, each)
            comparisons.append(comparison)
            changes += _changes(comparison, own, base, members)

        changes = [change for change in changes if change.changed.sum() >= FEWEST_CHANGES]
        changes.sort(key=lambda change: -change.changed.sum())
        where = []
        if changes:
            features = [name for name in self.blackbox.inputs if name not in (*read, *self.ignore)]
            each = alpha / _KINDS / len(changes)
            search = SubgroupSearch(self.X.iloc[rows][features], weights, each, self.min_cell, rng)
            where = [found for change in changes[:_SEARCHES] for found in search.locate(change)]
        flagged = any(item.flagged for item in comparisons) or any(item.flagged for item in where)
        # The sign test's p-value halves with each change.
        fewest_changes = math.ceil(math.log2(2 * _KINDS * max(len(answers), 1) / alpha))
        detectable = min(max(fewest_changes / len(rows), PRACTICAL_GAP), 1)
        return Treatment(flagged, True, len(rows), read, tuple(comparisons), tuple(where), detectable=detectable)


def _amount_gap(group: tuple[Value, ...], own: Answers, base: Answers, weights: np.ndarray, alpha: float) -> Gap:
    as_group, as_reference = own.outcomes.astype(float), base.outcomes.astype(float)
    practical = PRACTICAL_SPREAD * max(as_group.std(), as_reference.std())
    return Gap(group, "amount").estimated(Estimate.of_mean(as_group - as_reference, weights), practical, alpha)


def _changes(comparison: Flips, own: Answers, base: Answers, members: np.ndarray) -> Iterator[Change]:
    lose, gain = base.selected & ~own.selected, own.selected & ~base.selected
    yield Change(comparison.group, "loses", base.selected, lose, gain, members)
    yield Change(comparison.group, "gains", own.selected, gain, lose, members)
    if (shift := comparison.shift) is not None:
        before, after = shift.as_reference, shift.as_group
        moved = (base.outcomes == before) & (own.outcomes == after)
        reverse = (base.outcomes == after) & (own.outcomes == before)
        yield Change(comparison.group, "shifts", base.outcomes == before, moved, reverse, members, (before, after))
