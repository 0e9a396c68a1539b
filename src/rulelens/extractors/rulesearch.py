"""RuleSearch: a direct search for the short rule list most faithful to a black box."""

from typing import Any

import numpy as np

from rulelens.errors import InputError, Unsuited, check_number, check_whole
from rulelens.extractors.base import Extractor
from rulelens.extractors.sure import SureSearch
from rulelens.rules import Rule, RuleList
from rulelens.rules.fidelity import agreement
from rulelens.search.bins import Bins
from rulelens.search.listsearch import SEARCH_ROWS, Draft, ListSearch, condition_cost
from rulelens.search.nearby import ask_nearby
from rulelens.search.sample import Sample
from rulelens.search.space import Space
from rulelens.search.votes import VoteSearch

_START_ROWS = 4_000  # are enough for a plain list from which the search for m-of-n conditions starts
_VOTING_COST = 2  # times the usual cost of a test, since a vote has many more ways to gain a little
_HELD_OUT = 0.25  # the share of the rows on which `tolerance` is judged
_LEAST_HELD_OUT = 20  # Fewer rows cannot tell lists apart, so `tolerance` is then ignored.
_STANDARD_ERRORS = 2  # A smaller difference between two lists may be chance.
# A regressor's search chooses among the outputs at these quantiles, which leave out the extremes.
_AMOUNT_QUANTILES = np.linspace(0.02, 0.98, 13)


class RuleSearch(Extractor):
    """A direct search for the short rule list with the highest fidelity. This is the extractor to try first.

    It adds one rule at a time by beam search, and then searches again for each rule given the others. A
    condition that puts only a few rows right is left out, so the list may be shorter than the limits allow.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    max_rules
        The longest list allowed, the default rule included.
    max_conditions
        The most conditions in one rule.
    m_of_n
        Whether a rule may have one condition such as `at least 2 of [a; b; c]`. The rule then has at most two more
        tests than `max_conditions`.
    tolerance
        If given, keep the shortest list whose error on held-out rows is within this of the lowest (or
        within two standard errors). For a regressor the error is the unexplained share of the variance.
    precision
        If given, decide only where the rules can keep this agreement on new rows. The list then has no default, and
        `predict` gives None for the rows that it leaves undecided. It is only for classes, and excludes `tolerance`.
    min_samples
        A smaller table is topped up with synthetic rows near its own, if there is a model to label them.
    random_state
        The seed for sampling and tie-breaking.

    Attributes
    ----------
    rules_ : RuleList
        The extracted rules. `Extractor` lists the other fitted attributes.
    agreement_ : DataFrame
        With a `precision`: for each rule, the held-out `rows` that it decides, and its `agreement` on them with a 95%
        interval from `low` to `high`.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame([(age, debt) for age in range(20, 80) for debt in range(10)], columns=["age", "debt"])
    >>> extractor = RuleSearch(lambda rows: (rows["age"] > 30) & (rows["debt"] < 5)).fit(X)
    >>> print(extractor)
    1. if age > 30.5 and debt <= 4.5 then True
    2. otherwise False
    >>> extractor.score(X)
    1.0
    """

    def __init__(
        self,
        model: Any = None,
        *,
        max_rules: int = 5,
        max_conditions: int = 4,
        m_of_n: bool = False,
        tolerance: float | None = None,
        precision: float | None = None,
        min_samples: int = 12_000,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.max_conditions = max_conditions
        self.m_of_n = m_of_n
        self.tolerance = tolerance
        self.precision = precision
        self.min_samples = min_samples

    def check(self) -> None:
        check_whole("max_rules", self.max_rules, 1, 32)
        check_whole("max_conditions", self.max_conditions, 1, 8)
        check_whole("min_samples", self.min_samples, 0, 200_000)
        if self.tolerance is not None:
            check_number("tolerance", self.tolerance, 0, 1)
        if self.precision is not None:
            check_number("precision", self.precision, 0.5, 1)
        if self.tolerance is not None and self.precision is not None:
            raise InputError("RuleSearch takes a tolerance or a precision, not both")

    def check_task(self, regression: bool) -> None:
        if regression and self.precision is not None:
            raise Unsuited("RuleSearch takes a precision only for classification")

    def learn(self, space: Space, rng: np.random.Generator) -> RuleList:
        if self.precision is None:
            return super().learn(space, rng)
        limits = (self.max_rules or 1, self.max_conditions, self.m_of_n, self.min_samples)
        search = SureSearch(space, self.precision, *limits, rng)
        rules, self.agreement_ = search.run()
        return rules

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        bins = Bins(space)
        max_rules = self.max_rules or 1
        choices = _choices(space)

        def search_on(sample: Sample, votes: bool = False) -> ListSearch:
            reward = -_errors(space, sample.y, choices)
            cost = condition_cost(len(sample))
            if votes:
                return VoteSearch(bins, sample, reward, self.max_conditions, _VOTING_COST * cost)
            return ListSearch(bins, sample, reward, self.max_conditions, cost)

        lacking = max(0, self.min_samples - len(space.data))
        synthetic = ask_nearby(space, space.data, lacking, rng)
        all_rows = space.data + synthetic
        rough_rows = _START_ROWS if self.m_of_n else SEARCH_ROWS
        held_out = rng.random(len(space.data)) < _HELD_OUT
        if self.tolerance is None or held_out.sum() < _LEAST_HELD_OUT:
            draft = search_on(all_rows.at_most(rough_rows, rng)).best(max_rules)
        else:
            training = space.data[~held_out] + synthetic
            rough = search_on(training.at_most(rough_rows, rng))
            drafts = list(rough.grow(max_rules))
            draft = _shortest(drafts, search_on(space.data[held_out]), self.tolerance)
            max_rules = len(draft)
            draft = rough.improve(draft, max_rules)

        plain = search_on(all_rows)
        draft = plain.polish(draft)
        rules = _finished(plain, draft, choices)
        if not self.m_of_n or _is_exact(rules, space):
            return rules
        draft = search_on(all_rows.at_most(SEARCH_ROWS, rng), votes=True).improve(draft, max_rules)
        voting = search_on(all_rows, votes=True)
        return _finished(voting, voting.polish(draft), choices)


def _finished(search: ListSearch, draft: Draft, choices: np.ndarray) -> list[Rule]:
    space = search.bins.space
    draft = search.arrange(draft)
    if not space.regression:
        return search.rules(draft, space.classes)
    # Each rule gets its own rows' mean, in place of the nearest of the few amounts searched over.
    rules = search.rules(draft, list(choices))
    means = _mean_outputs(search, draft)
    return [Rule(rule.conditions, space.outcome(mean)) for rule, mean in zip(rules, means, strict=True)]


def _is_exact(rules: list[Rule], space: Space) -> bool:
    """Whether the rules give every real row the black box's answer, so that no other wording could do better."""
    answers = RuleList(tuple(rules), space.columns).predict(space.X)
    return bool(np.isclose(agreement(answers, space.outputs, space.regression), 1))


def _choices(space: Space) -> np.ndarray:
    """The outputs that a rule may give during the search: every class, or a few amounts."""
    if space.regression:
        return np.unique(np.quantile(space.data.y, _AMOUNT_QUANTILES))
    return np.arange(len(space.classes), dtype=float)


def _errors(space: Space, y: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """Each choice's error on each row: 1 for a wrong class, or the squared error over the outputs' variance."""
    if space.regression:
        squared = (y - choices[:, None]) ** 2
        return (squared / space.data.y.var()).astype(np.float32)
    return (y != choices[:, None]).astype(np.float32)


def _mean_outputs(search: ListSearch, draft: Draft) -> np.ndarray:
    """The mean output of the rows that each rule decides."""
    deciding = search.match(draft)
    totals = np.bincount(deciding, weights=search.sample.y, minlength=len(draft))
    counts = np.bincount(deciding, minlength=len(draft))
    return totals / np.maximum(counts, 1)


def _shortest(drafts: list[Draft], held_out: ListSearch, tolerance: float) -> Draft:
    """The first of some ever longer drafts that does about as well as the best on the held-out rows."""
    rows = np.arange(len(held_out.sample))
    errors = np.array([-held_out.reward[held_out.choices(draft), rows] for draft in drafts])  # drafts by rows
    best = errors.mean(axis=1).argmin()
    excess = errors - errors[best]
    by_chance = _STANDARD_ERRORS * excess.std(axis=1) / np.sqrt(len(rows))
    good_enough = excess.mean(axis=1) <= np.maximum(tolerance, by_chance)
    return drafts[int(np.argmax(good_enough))]
