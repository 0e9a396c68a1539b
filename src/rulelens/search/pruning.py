"""Cut a rule list down to a given length."""

import numpy as np

from rulelens.rules import Linear, Rule, RuleList
from rulelens.rules.conditions import Rows
from rulelens.search.space import Space

_ROWS = 20_000  # A larger table is thinned to about this many rows, since a loss is held for every row and rule.


def prune(found: RuleList, space: Space, length: int) -> RuleList:
    """Remove, one at a time, the rule whose rows lose least by passing to the next rule that they match."""
    step = max(1, len(space.X) // _ROWS)
    rows = Rows(space.X.iloc[::step])
    y = space.data.y[::step]
    holds = np.array([rule.holds(rows) for rule in found]).T  # rows by rules
    loss = np.array([_loss(rule, rows, y, space) for rule in found], dtype=np.float32).T

    default = len(found) - 1
    kept = list(range(default))
    deciding = np.zeros(len(y), dtype=int)  # each row's first matching rule
    regret = np.zeros(len(y))  # what each row would lose without that rule
    stale = np.arange(len(y))  # the rows for which those two must be worked out again
    while True:
        first, second = _first_two(holds[stale])
        deciding[stale] = first
        regret[stale] = loss[stale, second] - loss[stale, first]
        if len(kept) < length:
            break
        worth = np.bincount(deciding, weights=regret, minlength=len(found))
        removed = kept.pop(int(worth[kept].argmin()))
        stale = np.flatnonzero(holds[:, removed])
        holds[:, removed] = False

    uncovered = y[deciding == default]
    outcome = space.outcome(space.centre(uncovered)) if len(uncovered) else found[default].outcome
    rules = [found[index] for index in kept]
    return RuleList((*rules, Rule((), outcome)), found.columns)


def _first_two(matches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's first and second matching rules. This overwrites `matches`."""
    first = matches.argmax(axis=1)
    matches[np.arange(len(matches)), first] = False
    return first, matches.argmax(axis=1)


def _loss(rule: Rule, rows: Rows, y: np.ndarray, space: Space) -> np.ndarray:
    """Each row's error if this rule decided it."""
    if isinstance(rule.outcome, Linear):
        return np.abs(rule.outcome.evaluate(rows) - y)
    if space.regression:
        return np.abs(y - float(rule.outcome))
    return y != space.classes.index(rule.outcome)
