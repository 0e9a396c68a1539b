"""Search for the short rule list that collects the most reward."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rulelens.rules import AtLeast, Condition, Rule
from rulelens.rules.conditions import Test
from rulelens.search.axes import NumericAxis
from rulelens.search.beam import Beam, Premise, price
from rulelens.search.bins import Bins, hinging, meeting
from rulelens.search.sample import Sample

SEARCH_ROWS = 8_000  # A search runs on this many rows; its list is then adjusted on all of them.
_COST_PER_ROOT_ROW = 0.04  # A condition then costs 4 rows in 10,000, and 0.4 rows in 100.
_LEAST_RULE_GAIN = 1e-3  # Rewards are float32, so a smaller gain may be only rounding.
_TIE = 1e-6  # Thresholds whose gains are this close are equally good.
# These limits bound the time that a search takes.
_DEFAULTS_TRIED = 2
_CHOICES_TRIED = 3
_PASSES = 3
_THRESHOLD_PASSES = 2


class DraftRule(NamedTuple):
    """A rule whose tests are on bins, and whose outcome is a `choice`: an index into the search's rewards."""

    premise: Premise
    choice: int


Draft = list[DraftRule]  # The last rule is the default, whose premise is empty.
_Ranks = list[np.ndarray]  # for each test of a premise, which ranks of its axis pass


def condition_cost(rows: int) -> float:
    """What a condition must earn, in rows. It grows as the gain from a chance pattern does."""
    return _COST_PER_ROOT_ROW * rows**0.5


@dataclass(eq=False)
class ListSearch:
    """A search over one sample.

    Parameters
    ----------
    bins, sample
        The tests to choose from, and the rows to judge them on.
    reward
        `reward[c, i]` is what row i earns if it is given choice c.
    max_conditions
        The most conditions in one rule.
    cost
        What each condition is charged, in the units of `reward`.
    """

    bins: Bins
    sample: Sample
    reward: np.ndarray
    max_conditions: int
    cost: float

    def __post_init__(self) -> None:
        self._codes = self.bins.codes(self.sample.ranks)
        self._holds: dict[Premise, np.ndarray] = {(): np.ones(len(self.sample), dtype=bool)}
        self._searched: dict[tuple[int, Premise | None], tuple[float, Premise]] = {}

    def grow(self, max_rules: int, default: int | None = None) -> Iterator[Draft]:
        """Ever longer lists, each the best found at its length, until another rule would not pay."""
        if default is None:
            default = int(self.reward.sum(axis=1).argmax())
        draft = [DraftRule((), default)]
        yield draft
        for _ in range(max_rules - 1):
            longer = self.polish(self.insert(draft))
            if self.value(longer) <= self.value(draft) + _LEAST_RULE_GAIN:
                return
            draft = longer
            yield draft

    def best(self, max_rules: int) -> Draft:
        """Grow a list from each of the likeliest defaults, then improve the best of them."""
        totals = self.reward.sum(axis=1)
        grown = []
        for default in np.argsort(-totals, kind="stable")[:_DEFAULTS_TRIED].tolist():
            *_, longest = self.grow(max_rules, default)
            grown.append(longest)
        return self.improve(max(grown, key=self.value), max_rules)

    def improve(self, draft: Draft, max_rules: int) -> Draft:
        """Search afresh for each rule in turn, given the others."""
        for _ in range(_PASSES):
            before = self.value(draft)
            for i in reversed(range(len(draft) - 1)):
                if i >= len(draft) - 1:  # Polishing has shortened the list since this pass began.
                    continue
                others = draft[:i] + draft[i + 1 :]
                rival = self.polish(self.insert(others))
                draft = max(draft, rival, key=self.value)
            if len(draft) < max_rules:
                longer = self.polish(self.insert(draft))
                draft = max(draft, longer, key=self.value)
            if self.value(draft) <= before + self.cost:
                break
        return draft

    def insert(self, draft: Draft) -> Draft:
        """Add the best new rule, at the top or just above the default. If none pays, the list stays as it is."""
        best, best_value = draft, 0.0
        for position in sorted({0, len(draft) - 1}):
            gains = self._gains(draft, position, position)
            ceilings = np.maximum(gains, 0).sum(axis=1)  # what a perfect rule for each choice would gain
            for choice in np.argsort(-ceilings, kind="stable")[:_CHOICES_TRIED].tolist():
                if ceilings[choice] > max(self.cost, best_value):
                    value, premise = self._search(gains[choice], None)
                    if premise and value > best_value:
                        best = [*draft[:position], DraftRule(premise, choice), *draft[position:]]
                        best_value = value
        return best

    def polish(self, draft: Draft) -> Draft:
        """Adjust each rule's tests and choice to the rest of the list, and drop the rules that no longer pay."""
        for _ in range(_PASSES):
            before = draft
            draft = self._adjust_choices(self._adjust_premises(draft))
            if draft == before:
                break
        return draft

    def _adjust_premises(self, draft: Draft) -> Draft:
        draft = list(draft)
        for i in reversed(range(len(draft) - 1)):
            premise, choice = draft[i]
            gain = self._gains(draft, i, i + 1)[choice]
            value, premise = self._search(gain, premise)
            if value <= 0:
                del draft[i]
            elif premise:
                draft[i] = DraftRule(premise, choice)
            else:  # A rule with no tests left is the new default.
                draft[i:] = [DraftRule((), choice)]
        return draft

    def _adjust_choices(self, draft: Draft) -> Draft:
        """Give each rule the choice that earns most on the rows that it decides. A tie changes nothing."""
        deciding = self.match(draft)
        by_choice = np.array([np.bincount(deciding, weights=reward, minlength=len(draft)) for reward in self.reward])
        adjusted = []
        for (premise, choice), earned in zip(draft, by_choice.T, strict=True):
            if earned.max() > earned[choice]:
                choice = int(earned.argmax())
            adjusted.append(DraftRule(premise, choice))
        return adjusted

    def arrange(self, draft: Draft) -> Draft:
        """Sort neighbouring rules that make the same choice by coverage, highest first. No decision changes."""
        arranged: Draft = []
        for _, neighbours in groupby(draft[:-1], key=lambda rule: rule.choice):
            arranged += sorted(neighbours, key=lambda rule: -self.holds(rule.premise).sum())
        return [*arranged, draft[-1]]

    def match(self, draft: Draft) -> np.ndarray:
        """The position of the rule that decides each row."""
        deciding = np.full(len(self.sample), len(draft) - 1)
        for i in reversed(range(len(draft) - 1)):
            np.putmask(deciding, self.holds(draft[i].premise), i)
        return deciding

    def choices(self, draft: Draft) -> np.ndarray:
        """The choice that each row is given."""
        return np.array([rule.choice for rule in draft])[self.match(draft)]

    def value(self, draft: Draft) -> float:
        """What the list earns, less the price of its conditions."""
        earned = float(self._earned(draft).sum(dtype=float))
        charged = sum(price(self.bins, rule.premise, self.cost) for rule in draft)
        return earned - charged

    def holds(self, premise: Premise) -> np.ndarray:
        if premise not in self._holds:
            tests = [literal.allowed.take(self._codes[literal.axis]) for literal in premise]
            self._holds[premise] = meeting(premise, tests, self._holds[()])
        return self._holds[premise]

    def _earned(self, draft: Draft) -> np.ndarray:
        earned = self.reward[draft[-1].choice]
        for premise, choice in reversed(draft[:-1]):
            earned = np.where(self.holds(premise), self.reward[choice], earned)
        return earned

    def _gains(self, draft: Draft, start: int, stop: int) -> np.ndarray:
        """For each choice, what each row would gain from a rule in place of `draft[start:stop]`."""
        reached = self._holds[()].copy()
        for premise, _ in draft[:start]:
            reached &= ~self.holds(premise)
        return (self.reward - self._earned(draft[stop:])) * reached

    def _search(self, gain: np.ndarray, start: Premise | None) -> tuple[float, Premise]:
        # The passes ask the same question again and again, so the answers are kept.
        question = (hash(gain.tobytes()), start)
        if question not in self._searched:
            self._searched[question] = self._beam(gain).search(self.max_conditions, start)
        return self._searched[question]

    def _beam(self, gain: np.ndarray) -> Beam:
        return Beam(self.bins, self._codes, gain, self.cost)

    def rules(self, draft: Draft, outcomes: list) -> list[Rule]:
        """The draft as rules, with each numeric threshold moved from its bin's edge to the best exact place."""
        ranks = [[self.bins.allowed_ranks(literal) for literal in rule.premise] for rule in draft]
        for _ in range(_THRESHOLD_PASSES):
            for position in range(len(draft) - 1):
                gain = self._exact_gain(draft, ranks, position)
                self._move_thresholds(draft[position].premise, ranks[position], gain)
        return [
            Rule(self._conditions(premise, allowed), outcomes[choice])
            for (premise, choice), allowed in zip(draft, ranks, strict=True)
        ]

    def _conditions(self, premise: Premise, ranks: _Ranks) -> tuple[Condition, ...]:
        required: list[Test] = []
        voters: list[Test] = []
        for literal, allowed in zip(premise, ranks, strict=True):
            tests = voters if literal.quorum else required
            tests.append(self.bins.space.axes[literal.axis].condition(allowed))
        if not voters:
            return tuple(required)
        quorum = max(literal.quorum for literal in premise)
        return (*required, AtLeast(quorum, tuple(voters)))

    def _exact_gain(self, draft: Draft, ranks: list[_Ranks], position: int) -> np.ndarray:
        """What each row gains if the rule at `position` covers it, when the draft's tests pass these ranks."""

        def covered(i: int) -> np.ndarray:
            premise = draft[i].premise
            return meeting(premise, self._passed(premise, ranks[i]), self._holds[()])

        otherwise = self.reward[draft[-1].choice]
        for later in reversed(range(position + 1, len(draft) - 1)):
            otherwise = np.where(covered(later), self.reward[draft[later].choice], otherwise)
        reached = self._holds[()].copy()
        for earlier in range(position):
            reached &= ~covered(earlier)
        return (self.reward[draft[position].choice] - otherwise) * reached

    def _move_thresholds(self, premise: Premise, ranks: _Ranks, gain: np.ndarray) -> None:
        """Replace each numeric test's ranks, in place, with the best on the same side given the rule's other tests."""
        passed = self._passed(premise, ranks)
        for i, literal in enumerate(premise):
            if isinstance(self.bins.space.axes[literal.axis], NumericAxis):
                on_axis = self.sample.ranks[literal.axis]
                at_stake = gain * hinging(premise, passed, self._holds[()], i)
                net = np.bincount(on_axis, weights=at_stake, minlength=len(ranks[i]))
                ranks[i] = best_side(net, above=not ranks[i][0])
                passed[i] = ranks[i][on_axis]

    def _passed(self, premise: Premise, ranks: _Ranks) -> list[np.ndarray]:
        return [allowed[self.sample.ranks[literal.axis]] for literal, allowed in zip(premise, ranks, strict=True)]


def best_side(net: np.ndarray, above: bool) -> np.ndarray:
    """The ranks on one side of the cut that keeps the most gain. Among equal cuts, the middle one is taken."""
    below = np.cumsum(net)[:-1]
    kept = -below if above else below  # The gain above a cut is the total, a constant, less the gain below it.
    ties = np.flatnonzero(kept >= kept.max() - _TIE)
    last = ties[len(ties) // 2]
    ranks = np.arange(len(net))
    return ranks > last if above else ranks <= last
