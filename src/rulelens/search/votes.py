"""Let a rule have one m-of-n condition, which follows a boundary that many columns shape with few tests."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from rulelens.search.beam import LEAST_IMPROVEMENT, Beam, Premise
from rulelens.search.bins import WIDTH, Literal, cut, hinging
from rulelens.search.listsearch import ListSearch, best_side

_FURTHER_TESTS = 2  # A premise with a vote may have this many more tests than conditions are allowed.
_PLAIN_START = 3  # the most tests in the conjunction from which a new rule climbs
_BLANK = cut(0, 0, above=False)  # holds the place of a test that is yet to be chosen


class VoteSearch(ListSearch):
    """A search for lists whose rules may each have one m-of-n condition."""

    def _beam(self, gain: np.ndarray) -> Beam:
        return _VoteBeam(self.bins, self._codes, gain, self.cost)


class _VoteBeam(Beam):
    def _grow(self, max_conditions: int) -> Premise:
        return super()._grow(min(max_conditions, _PLAIN_START))

    def _climb(self, best: Premise, max_conditions: int) -> Premise:
        """Drop, replace or add one test at a time, while that helps.

        In a vote, each threshold depends on the others. So the best move of each kind is judged once they have moved.
        """
        while True:
            shorter = [premise for premise in _shorter(best) if _fits(premise, max_conditions)]
            opened = [premise for premise in _opened(best) if _fits(premise, max_conditions)]
            replaced = self._filled([(best, i) for i in range(len(best))])
            longer = self._filled([(premise, len(best)) for premise in opened])
            rivals = [self._tuned(max(kind, key=self.value)) for kind in (shorter, replaced, longer) if kind]
            rival = max(rivals, key=self.value, default=best)
            if self.value(rival) <= self.value(best) + LEAST_IMPROVEMENT:
                return best
            best = rival

    def _filled(self, places: Sequence[tuple[Premise, int]]) -> list[Premise]:
        """The most promising ways to put a new test in one of these places, each a premise and a position in it."""
        if not places:
            return []
        net = self._by_bin(np.array([self._at_stake(premise, i) for premise, i in places]))
        filled = []
        for index, (premise, i) in enumerate(places):
            for _, literal in islice(self._best_tests(net[:, [index]]), 1):
                filled.append(_with(premise, i, literal))
        return filled

    def _tuned(self, premise: Premise) -> Premise:
        """Move each test's threshold, or change its set of values, given the other tests."""
        for i, literal in enumerate(premise):
            axis = literal.axis
            net = np.bincount(self.histograms.codes[axis], self._at_stake(premise, i), minlength=WIDTH)
            if self.bins.nominal[axis]:
                moved = self._members(axis, net)
            else:
                above = not literal.allowed[0]
                passing = best_side(net[: self.bins.sizes[axis]], above)
                moved = cut(axis, int(np.count_nonzero(passing != above)) - 1, above)
            premise = max(premise, _with(premise, i, moved), key=self.value)
        return premise

    def _at_stake(self, premise: Premise, i: int) -> np.ndarray:
        """What each row gains by passing the premise's test `i`."""
        return self.gain * hinging(premise, self._passed(premise), self._everyone, i)


def _with(premise: Premise, i: int, test: Literal) -> Premise:
    return (*premise[:i], Literal(test.axis, test.flags, premise[i].quorum), *premise[i + 1 :])


def _parts(premise: Premise) -> tuple[list[Literal], list[Literal], int]:
    """The tests that must all pass, the voters, and their quorum."""
    required = [literal for literal in premise if not literal.quorum]
    voters = [literal for literal in premise if literal.quorum]
    return required, voters, voters[0].quorum if voters else 0


def _joined(required: Sequence[Literal], voters: Sequence[Literal], quorum: int) -> Premise:
    if quorum == len(voters):  # A vote that must be unanimous is a plain conjunction.
        quorum = 0
    return (*required, *(Literal(voter.axis, voter.flags, quorum) for voter in voters))


def _fits(premise: Premise, max_conditions: int) -> bool:
    required, voters, _ = _parts(premise)
    conditions = len(required) + bool(voters)
    return conditions <= max_conditions and len(premise) <= max_conditions + _FURTHER_TESTS


def _shorter(premise: Premise) -> Iterator[Premise]:
    """The premises with one test less. When a voter goes, the quorum may stay or fall."""
    required, voters, quorum = _parts(premise)
    for i in range(len(required)):
        yield _joined(required[:i] + required[i + 1 :], voters, quorum)
    for i in range(len(voters)):
        others = voters[:i] + voters[i + 1 :]
        yield _joined(required, others, quorum)
        if quorum > 1:
            yield _joined(required, others, quorum - 1)


def _opened(premise: Premise) -> Iterator[Premise]:
    """The premises that end in a blank for one more test: a required one, or a voter."""
    required, voters, quorum = _parts(premise)
    yield (*premise, _BLANK)
    if voters:
        yield _joined(required, [*voters, _BLANK], quorum)
        yield _joined(required, [*voters, _BLANK], quorum + 1)
        return
    # A new vote lets the blank stand in for any one of some tests that were required.
    for size in range(1, len(required) + 1):
        if size <= 2 or size == len(required):  # All sizes would be too many for a long premise.
            for chosen in combinations(range(len(required)), size):
                rest = [literal for i, literal in enumerate(required) if i not in chosen]
                yield _joined(rest, [*(required[i] for i in chosen), _BLANK], size)
