"""Find the conjunction of tests whose rows have the highest total gain."""

from collections.abc import Iterator, Sequence

import numpy as np

from rulelens.search.bins import WIDTH, Bins, Histograms, Literal, cut, meeting

Premise = tuple[Literal, ...]

# A partial rule may still shed the rows that lose, so the beam also ranks it with their losses scaled down.
_LENIENT = np.array([1.0, 0.4, 0.12], dtype=np.float32)
_STRICT = _LENIENT[:1]
_KEPT_PER_WEIGHT = 2  # premises that each of those loss weights adds to the beam
_TRIED_PER_WEIGHT = 4 * _KEPT_PER_WEIGHT  # More are tried than kept, since some are already in the beam.
_VALUE_COST = 0.25  # of a condition, for each further value that a set must name
_VOTE_COST = 0.25  # of a condition, for an m-of-n, so that plain tests win a tie
# Gains are float32, so a smaller difference than these may be only rounding.
LEAST_IMPROVEMENT = 1e-4
_LEAST_TEST_GAIN = 1e-3


class Beam:
    """One search, in which a premise earns the `gain` of each row that it covers and pays `cost` per condition.

    `losses` are the part of each row's gain that a partial premise is forgiven. By default they are the gains that
    are negative.
    """

    def __init__(
        self, bins: Bins, codes: np.ndarray, gain: np.ndarray, cost: float, losses: np.ndarray | None = None
    ) -> None:
        self.bins = bins
        self.cost = cost
        rows = np.flatnonzero(gain)  # The other rows cannot change any premise's value.
        self.gain = gain[rows].astype(np.float32)
        self.losses = np.minimum(self.gain, 0) if losses is None else losses[rows].astype(np.float32)
        self.histograms = Histograms(codes.take(rows, axis=1))
        self._exact_gain = self.gain.astype(float)
        self._everyone = np.ones(len(rows), dtype=bool)
        self._holds: dict[Literal, np.ndarray] = {}
        self._values: dict[Premise, float] = {}

    def search(self, max_conditions: int, start: Premise | None = None) -> tuple[float, Premise]:
        """The net gain of the best premise found, and that premise. A `start` is only improved, step by step."""
        if start is None:
            start = self._grow(max_conditions)
        best = self._climb(start, max_conditions)
        return self.value(best), best

    def value(self, premise: Premise) -> float:
        if premise not in self._values:
            gain = float((self._exact_gain * self._rows(premise)).sum())
            self._values[premise] = gain - price(self.bins, premise, self.cost)
        return self._values[premise]

    def _grow(self, max_conditions: int) -> Premise:
        """Lengthen a beam of premises one test at a time, and return the best of any length."""
        best: Premise = ()
        beam = [best]
        for length in range(1, max_conditions + 1):
            beam = self._extend(beam, _LENIENT if length < max_conditions else _STRICT)
            if not beam:
                break
            best = max([best, *beam], key=self.value)
        return best

    def _climb(self, best: Premise, max_conditions: int) -> Premise:
        """Drop, replace or add one test at a time, while that helps."""
        while True:
            shorter = [best[:i] + best[i + 1 :] for i in range(len(best))]
            extendable = [*shorter, best] if len(best) < max_conditions else shorter
            extended = self._extend(extendable, _STRICT)
            rival = max([*shorter, *extended], key=self.value, default=best)
            if self.value(rival) <= self.value(best) + LEAST_IMPROVEMENT:
                return best
            best = rival

    def _rows(self, premise: Premise) -> np.ndarray:
        return meeting(premise, self._passed(premise), self._everyone)

    def _passed(self, premise: Premise) -> list[np.ndarray]:
        for literal in premise:
            if literal not in self._holds:
                self._holds[literal] = self.histograms.holds(literal)
        return [self._holds[literal] for literal in premise]

    def _extend(self, premises: Sequence[Premise], loss_weights: np.ndarray) -> list[Premise]:
        """The most promising premises that are one test longer."""
        found: dict[frozenset[Literal], Premise] = {}  # The order of a premise's tests does not matter.
        for net in self._net_gains(premises, loss_weights):
            wanted = len(found) + _KEPT_PER_WEIGHT
            for parent, literal in self._best_tests(net):
                premise = (*premises[parent], literal)
                found.setdefault(frozenset(premise), premise)
                if len(found) == wanted:
                    break
        return list(found.values())

    def _net_gains(self, premises: Sequence[Premise], loss_weights: np.ndarray) -> np.ndarray:
        """What each premise's rows gain in each bin, shaped (loss weights, axes, premises, bins)."""
        covered = np.array([self._rows(premise) for premise in premises])  # NumPy is quickest along long rows.
        gains = covered * self.gain
        if len(loss_weights) == 1:  # This is _STRICT, so wins and losses need not be summed apart.
            return self._by_bin(gains)[None]
        lost = covered * self.losses
        wins_and_losses = np.vstack([gains - lost, lost])
        wins, losses = np.split(self._by_bin(wins_and_losses), 2, axis=1)
        return wins + loss_weights[:, None, None, None] * losses

    def _by_bin(self, weights: np.ndarray) -> np.ndarray:
        """Sum each row of `weights` into an array shaped (axes, rows of `weights`, bins)."""
        return np.ascontiguousarray(self.histograms(weights.T).swapaxes(1, 2))

    def _best_tests(self, net: np.ndarray) -> Iterator[tuple[int, Literal]]:
        """The tests that keep most of `net`, shaped (axes, premises, bins), each with the premise that it extends."""
        below = net.cumsum(axis=2)
        total = below[..., -1]
        above = total[..., None] - below
        kept = np.stack([below, above])  # side, axis, premise, bin
        scores = kept.max(axis=3)  # side, axis, premise

        # A nominal axis is tested by a set of values, which has no sides, so its score takes the first side's place.
        nominal = self.bins.nominal
        scores[0, nominal] = self._set_scores(net[nominal])
        scores[1, nominal] = -np.inf
        # A test must shed some loss and keep some gain.
        scores[scores <= np.maximum(total, 0) + _LEAST_TEST_GAIN] = -np.inf

        for index in np.argsort(-scores, axis=None, kind="stable")[:_TRIED_PER_WEIGHT]:
            side, axis, parent = map(int, np.unravel_index(index, scores.shape))
            score = scores[side, axis, parent]
            if score == -np.inf:
                return
            if nominal[axis]:
                yield parent, self._members(axis, net[axis, parent])
            else:
                ties = np.flatnonzero(kept[side, axis, parent] == score)
                middle = int(ties[len(ties) // 2])
                yield parent, cut(axis, middle, above=bool(side))

    def _set_scores(self, net: np.ndarray) -> np.ndarray:
        """What the set of all winning values gains on each axis, less the cost of naming them or the losing ones."""
        winning = (net > 0).sum(axis=2)
        losing = (net < 0).sum(axis=2)
        further_values = np.minimum(winning, losing) - 1
        return np.maximum(net, 0).sum(axis=2) - self.cost * _VALUE_COST * further_values

    def _members(self, axis: int, net: np.ndarray) -> Literal:
        """The test that passes the winning values.

        A value that hardly matters goes with the larger side, where it need not be named.
        """
        slight = self.cost * _VALUE_COST
        inside, outside = net > slight, net < -slight
        if not inside.any() or not outside.any():
            inside, outside = net > 0, net < 0
        allowed = ~outside if outside.sum() < inside.sum() else inside
        in_use = np.arange(WIDTH) < self.bins.sizes[axis]
        return Literal(axis, (allowed & in_use).tobytes())


def price(bins: Bins, premise: Premise, cost: float) -> float:
    """What a premise is charged: `cost` for each test, and a share of it for a vote or a further value in a set."""
    conditions = float(len(premise))
    if any(literal.quorum for literal in premise):
        conditions += _VOTE_COST
    for literal in premise:
        if bins.nominal[literal.axis]:
            inside = literal.flags.count(1)
            outside = int(bins.sizes[literal.axis]) - inside
            conditions += _VALUE_COST * (min(inside, outside) - 1)
    return cost * conditions
