"""Search for rule lists that may leave rows undecided.

A right decision earns 1, a wrong one pays a penalty, and an undecided row earns nothing. Each penalty gives another
list.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from rulelens.rules import RuleList
from rulelens.search.bins import Bins
from rulelens.search.listsearch import SEARCH_ROWS, Draft, ListSearch, condition_cost
from rulelens.search.sample import Sample, draw_seed
from rulelens.search.space import Space
from rulelens.search.votes import VoteSearch

_COST = 2  # times a total list's cost for a condition, since a penalty makes the gains from chance larger
_MOST_ROWS = 3 * SEARCH_ROWS  # on which a list is adjusted
_PENALTIES = (0.05, 0.1, 0.22)  # to search at, over the share of errors that is allowed: 2.5, 5 and 11 at 0.98
_NEARBY = 1.12 ** np.arange(1, 6)  # Each search's list is then only adjusted, for penalties so much higher and lower.
_BEYOND = 1.5 ** np.arange(2, 9)  # The last is adjusted for these too. A new search finds nothing at such penalties.
_RAREST = 0.005  # of the rows; an outcome that is rarer need have no rule
_RARE, _RARE_PENALTY = 0.1, 4  # So rare an outcome adds few errors, and at a higher penalty would get no rule.
_BOOSTS = (4, 16)  # for the earnings of an outcome that got no rule
_TREES = 30
_SMOOTHING = 0.5  # the part of a row's chance that comes from the rows like it


class Candidate(NamedTuple):
    """A list, with what it does on the rows that it was searched on."""

    search: ListSearch
    draft: Draft
    decided: int
    agreement: float
    outcomes: int

    def rules(self) -> RuleList:
        space = self.search.bins.space
        rules = self.search.rules(self.search.arrange(self.draft), [*space.classes, None])
        return RuleList(tuple(rule for rule in rules if rule.outcome is not None), space.columns).simplify()


class _Deciding(ListSearch):
    """The last choice is to stay undecided, which only the default may do: a list has no rule for that."""

    def _gains(self, draft: Draft, start: int, stop: int) -> np.ndarray:
        gains = super()._gains(draft, start, stop)
        gains[-1] = 0
        return gains

    def _adjust_choices(self, draft: Draft) -> Draft:
        return draft


class _DecidingByVotes(_Deciding, VoteSearch):
    """The same search, for rules that may have an m-of-n condition."""


class PenaltySearch:
    """The searches over one sample, at one penalty after another. See `RuleSearch` for the limits."""

    def __init__(
        self, space: Space, sample: Sample, max_rules: int, max_conditions: int, m_of_n: bool, rng: np.random.Generator
    ) -> None:
        self.bins = Bins(space)
        self.sample = sample.at_most(_MOST_ROWS, rng)
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.m_of_n = m_of_n
        self.undecided = len(space.classes)  # the choice after the last class
        self.chances = _chances(self.sample, len(space.classes), rng)
        self.search_rows = rng.permutation(len(self.sample))[:SEARCH_ROWS]
        shares = np.bincount(self.sample.y, minlength=len(space.classes)) / len(self.sample)
        self.common = np.flatnonzero(shares >= _RAREST)
        self.highest_penalty = np.where(shares < _RARE, _RARE_PENALTY, np.inf)[:, None]
        self.worth = np.ones((len(space.classes), 1))  # of deciding a row, by outcome

    def candidates(self, precision: float) -> Iterator[Candidate]:
        """A total list, and then a list for each of the penalties at which the precision is likely to be reached."""
        yield self._total()
        errors_allowed = max(1 - precision, 1 / len(self.sample))
        for penalty in np.maximum(np.array(_PENALTIES) / errors_allowed, 1):
            start = self._with_every_outcome(penalty)
            yield from self._adjusted(start, penalty * np.append(1, _NEARBY))
            yield from self._adjusted(start, penalty / _NEARBY)
        yield from self._adjusted(start, penalty * _BEYOND)

    def _search_at(self, penalty: float, rows: np.ndarray | None = None, cost: float = _COST) -> ListSearch:
        losses = np.minimum(penalty, self.highest_penalty) * (1 - self.chances)
        earnings = self.worth * (self.chances - losses)
        reward = np.vstack([earnings, np.zeros(len(self.sample))]).astype(np.float32)
        sample = self.sample
        if rows is not None:
            sample, reward = sample[rows], reward[:, rows]
        kind = _DecidingByVotes if self.m_of_n else _Deciding
        return kind(self.bins, sample, reward, self.max_conditions, cost * condition_cost(len(sample)))

    def _total(self) -> Candidate:
        rough = self._search_at(1, self.search_rows, cost=1)
        commonest = int(np.bincount(self.sample.y).argmax())
        *_, draft = rough.grow(self.max_rules, commonest)
        draft = rough.improve(draft, self.max_rules)
        exact = self._search_at(1, cost=1)
        return self._measured(exact, exact.polish(draft))

    def _with_every_outcome(self, penalty: float) -> Draft:
        """Search, and search again with a higher worth for any outcome that got no rule."""
        draft = self._best(penalty)
        for boost in _BOOSTS:
            lacking = np.setdiff1d(self.common, [rule.choice for rule in draft])
            if len(lacking) and self.worth[lacking].min() < boost:
                self.worth[lacking] = boost
                draft = self._best(penalty)
        return draft

    def _best(self, penalty: float) -> Draft:
        search = self._search_at(penalty, self.search_rows)
        *_, draft = filter(self._fits, search.grow(self.max_rules + 1, self.undecided))
        improved = search.improve(draft, len(draft))
        return improved if self._fits(improved) else draft

    def _fits(self, draft: Draft) -> bool:
        """An undecided default is no rule. The search may have put a class in its place."""
        return sum(rule.choice != self.undecided for rule in draft) <= self.max_rules

    def _adjusted(self, draft: Draft, penalties: np.ndarray) -> Iterator[Candidate]:
        for penalty in np.maximum(penalties, 1):
            search = self._search_at(penalty)
            draft = search.polish(draft)
            yield self._measured(search, draft)

    def _measured(self, search: ListSearch, draft: Draft) -> Candidate:
        choices = search.choices(draft)
        decided = int((choices != self.undecided).sum())
        agreement = (choices == self.sample.y).sum() / max(decided, 1)
        outcomes = int(np.isin(self.common, choices).sum())
        return Candidate(search, draft, decided, agreement, outcomes)


def _chances(sample: Sample, classes: int, rng: np.random.Generator) -> np.ndarray:
    """For each class, each row's chance of it: partly its own answer, and partly what rows like it get.

    On answers alone, a rule grows right up to the nearest wrong row, and then errs on new ones.
    """
    chances = (sample.y == np.arange(classes)[:, None]).astype(float)
    forest = RandomForestClassifier(
        _TREES, max_features=0.5, max_samples=0.5, oob_score=True, random_state=draw_seed(rng)
    )
    forest.fit(sample.ranks.T, sample.y)
    chances *= 1 - _SMOOTHING
    chances[forest.classes_] += _SMOOTHING * forest.oob_decision_function_.T
    return chances
