"""The flip test: ask the black box about the same rows as members of each group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from rulelens.fairness.gaps import PRACTICAL_GAP, Estimate, is_large, under_four_fifths
from rulelens.fairness.rates import Range, Rate, sign_test
from rulelens.models.blackbox import BlackBox
from rulelens.tables.columns import Value, factorize, is_among
from rulelens.tables.groups import Grouping, group_name


@dataclass(frozen=True, eq=False)
class Answers:
    """Each row's outcome, whether that is favourable, and its score, had it been in one group."""

    outcomes: np.ndarray
    selected: np.ndarray
    scores: np.ndarray | None


@dataclass(frozen=True)
class Shift:
    """The commonest move between two outcomes that are both favourable, or both not."""

    as_reference: Value
    as_group: Value
    n: int
    reverse: int
    flagged: bool


@dataclass(frozen=True)
class Flips:
    """The same rows as members of `group` and of the reference. A negative gap is against the group.

    Attributes
    ----------
    lose, gain
        Rows selected only as the reference, and only as this group.
    members, members_lose, members_gain
        The same among the rows that really are in this group.
    changed
        Rows whose outcome changes in any way.
    score_movement
        How far the mean score moves, up or down, within each tenth of the scores.
    evidence
        The root mean square of the rows' own moves, in standard errors; see `movement`.
    """

    group: tuple[Value, ...]
    lose: int
    gain: int
    members: int
    members_lose: int | None
    members_gain: int | None
    decision_gap: float
    decision_interval: Range
    p_value: float
    score_gap: float | None
    score_interval: Range | None
    changed: int
    shift: Shift | None
    flagged: bool
    score_movement: float | None = None
    evidence: float = 0

    @property
    def name(self) -> str:
        return group_name(self.group)


def ask_as_each(
    blackbox: BlackBox,
    X: pd.DataFrame,
    rows: np.ndarray,
    grouping: Grouping,
    columns: Sequence[str],
    favorable: Sequence[Value],
    rng: np.random.Generator,
) -> dict[int, Answers]:
    """Ask about the rows as members of each group, with the values in `columns` of a random real member.

    Every batch mixes the groups, or a model that ranks a batch, such as one that takes the top fifth, would
    seem to treat them alike.
    """
    groups = np.flatnonzero(grouping.sizes).tolist()
    asked = X.iloc[rows]
    positions = np.arange(len(rows))
    # For each group and each row, the real member whose values the row borrows.
    donors = np.array([rng.choice(np.flatnonzero(grouping.codes == group), len(rows)) for group in groups])
    # Each row starts in a random group, and moves on to the next one with each batch.
    starts = rng.integers(len(groups), size=len(rows))
    outcomes = np.empty(donors.shape, dtype=object)
    scores = np.zeros(donors.shape)
    for turn in range(len(groups)):
        as_group = (starts + turn) % len(groups)
        batch_donors = donors[as_group, positions]
        batch = asked.assign(**{name: X[name].array.take(batch_donors) for name in columns})
        outcomes[as_group, positions], batch_scores = blackbox.predict_and_score(batch, favorable)
        if batch_scores is not None:
            scores[as_group, positions] = batch_scores
    has_scores = batch_scores is not None
    return {
        group: Answers(outcomes[i], is_among(outcomes[i], favorable), scores[i] if has_scores else None)
        for i, group in enumerate(groups)
    }


def compare(
    label: tuple[Value, ...], own: Answers, reference: Answers, members: np.ndarray, weights: np.ndarray, alpha: float
) -> Flips:
    """Compare the answers for the same rows as members of a group and of the reference group.

    There are three tests: of the share selected, of the mean score, and of moves between other outcomes. Any of them
    raises the flag if its gap is both significant at `alpha` and large enough to matter.
    """
    change = own.selected.astype(int) - reference.selected
    lose, gain = change < 0, change > 0
    p_value = sign_test(Rate.of(lose, lose | gain, weights))
    gap = Estimate.of_mean(change, weights)
    ratio_is_low = under_four_fifths(weights[own.selected].sum(), weights[reference.selected].sum())
    flagged = is_large(abs(gap.value), ratio_is_low) and p_value < alpha

    score = None
    if own.scores is not None and reference.scores is not None:
        score = Estimate.of_mean(own.scores - reference.scores, weights)
        flagged |= abs(score.value) >= PRACTICAL_GAP and score.p_value < alpha

    changed = own.outcomes != reference.outcomes
    sideways = changed & (change == 0)
    shift = _shift(own, reference, sideways, weights, alpha) if sideways.any() else None
    return Flips(
        group=label,
        lose=int(lose.sum()),
        gain=int(gain.sum()),
        members=int(members.sum()),
        members_lose=int(lose[members].sum()),
        members_gain=int(gain[members].sum()),
        decision_gap=gap.value,
        decision_interval=gap.interval,
        p_value=p_value,
        score_gap=None if score is None else score.value,
        score_interval=None if score is None else score.interval,
        changed=int(changed.sum()),
        shift=shift,
        flagged=bool(flagged or (shift and shift.flagged)),
    )


def _shift(own: Answers, reference: Answers, moved: np.ndarray, weights: np.ndarray, alpha: float) -> Shift:
    """Bowker's test of whether moves between outcomes cancel out, as they would by chance.

    References
    ----------
    Bowker, A. H. (1948). A test for symmetry in contingency tables. Journal of the American Statistical Association,
    43(244).
    """
    codes, outcomes = factorize(np.concatenate([reference.outcomes, own.outcomes]))
    before, after = np.split(codes, 2)
    size = len(outcomes)

    def moves(values: np.ndarray) -> np.ndarray:
        """The sum of the values of the rows that moved, by their outcome before and after."""
        cells = before * size + after
        return np.bincount(cells[moved], values[moved], minlength=size**2).reshape(size, size)

    counts = moves(np.ones_like(weights))
    flows = moves(weights)
    squares = moves(weights**2)
    net = flows - flows.T
    variance = squares + squares.T
    pairs = np.triu(variance > 0)  # each pair of outcomes with any move between them, once
    statistic = (net[pairs] ** 2 / variance[pairs]).sum()
    p_value = stats.chi2.sf(statistic, pairs.sum()) if pairs.any() else 1.0

    largest_move = np.where(counts > 0, net, -np.inf).argmax()
    source, target = np.unravel_index(largest_move, net.shape)
    ratio_is_low = any(
        under_four_fifths(weights[before == outcome].sum(), weights[after == outcome].sum())
        for outcome in (source, target)
    )
    net_share = np.abs(net[pairs]).sum() / weights.sum()
    flagged = is_large(net_share, ratio_is_low) and p_value < alpha
    there, back = int(counts[source, target]), int(counts[target, source])
    return Shift(outcomes[source], outcomes[target], there, back, bool(flagged))
