"""Find subgroups on half of the rows, and keep those that hold on the other half."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from rulelens.rules import Rule
from rulelens.search.beam import Premise
from rulelens.search.residuals import Residuals, Scanner
from rulelens.search.subgroups import MOST_SUBGROUPS

_STANDS_OUT = 0.05  # the p-value beyond which a scan has found only noise, and stops
_SAME_SUBGROUP = 0.5  # the Jaccard overlap that a refined rule must have with the one that was confirmed


@dataclass(frozen=True, eq=False)
class Confirmed:
    """A subgroup whose residuals are high on rows that had no part in finding it. Each array is a boolean per row.

    Attributes
    ----------
    rule, rows
        The rule once it is refined on all the rows, and the rows that it covers.
    checking
        The rows that had no part in finding it, and that no earlier subgroup has taken.
    found
        The rows that the rule covered as it was first found, which are the ones to test.
    surroundings
        The rows that would be `found` without the rule's conditions on the marked columns.
    strength, p_value
        How many standard errors the residuals stand above 0 among those checked, and the one-sided p-value of that.
    """

    rule: Rule
    rows: np.ndarray
    checking: np.ndarray
    found: np.ndarray
    surroundings: np.ndarray
    strength: float
    p_value: float


def confirmed_subgroups(
    scanner: Scanner, residuals: Residuals, finding: np.ndarray, marked: Collection[str] = ()
) -> Iterator[Confirmed]:
    """The strongest first, each among the rows that those before it leave. Only the `finding` rows are searched."""
    remaining = np.ones(len(finding), dtype=bool)
    for _ in range(MOST_SUBGROUPS):
        premise = scanner.find(residuals.among(finding & remaining))
        if not premise:
            return
        found, checking = scanner.covered(premise), ~finding & remaining
        strength = _strength(residuals.among(found & checking))
        p_value = float(ndtr(-strength))
        if p_value >= _STANDS_OUT:
            return
        unmarked = tuple(
            test for test, name in zip(premise, scanner.columns(premise), strict=True) if name not in marked
        )
        left = residuals.among(remaining)
        refined = _refined(scanner, premise, left, marked)
        rows = scanner.covered(refined)
        yield Confirmed(
            scanner.rule(refined, left), rows, checking, found, scanner.covered(unmarked), strength, p_value
        )
        remaining &= ~rows


def _strength(residuals: Residuals) -> float:
    """The observed variance counts if it is the larger, since a few rare events are far from normal."""
    variance = max(residuals.variance.sum(), residuals.excess @ residuals.excess)
    return float(residuals.excess.sum() / np.sqrt(variance)) if variance > 0 else 0.0


def _refined(scanner: Scanner, premise: Premise, residuals: Residuals, marked: Collection[str]) -> Premise:
    """All the rows draw a subgroup's edges better than half of them. It must stay the one that was confirmed."""
    refined = scanner.improve(premise, residuals)
    before, after = scanner.covered(premise), scanner.covered(refined)
    overlap = (before & after).sum() / (before | after).sum()
    same_marks = all((name in scanner.columns(premise)) == (name in scanner.columns(refined)) for name in marked)
    return refined if refined and same_marks and overlap >= _SAME_SUBGROUP else premise
